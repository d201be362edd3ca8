"""Assembling the plan that hooks one object, so that the agent need decode nothing."""

from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.abi.plan import EXIT_SHIFT, PLAN_VERSION, THUNK_SIZE, PatchPoint, PlanHeader, PlanHook
from pex.arch.current import machine, patching
from pex.arch.function_table import code_at
from pex.arch.machine_code import Section
from pex.model.columns import Column
from pex.symbols.demangle import demangled
from pex.symbols.elf.debug_file import candidates, find_debug_file
from pex.symbols.elf.file import MALFORMED, Elf
from pex.symbols.names import Name
from pex.symbols.patching.hooks import Hooks, choose_hooks, stack_walker
from pex.symbols.patching.plan import Plan, refusal

_FARTHEST_ADDRESS = 2**30
_HOOK, _POINT = np.dtype(PlanHook), np.dtype(PatchPoint)
_ALIGNMENT = 16
_DISPLACEMENT = np.dtype("<i4")


def make_plan(path: Path, folder: Path | None, program: str, without_stubs: bool = False) -> Plan:
    """`folder` is where to look for a debug file, and `program` names the functions that have no symbol.

    `without_stubs` leaves every return address true. So does the plan of an object that holds a reader of stacks.
    """
    try:
        elf = Elf(path)
        if runtime := stack_walker(elf):
            return refusal(
                f"runs the {runtime} runtime, which reads its own stack, so its functions cannot be hooked.",
                whole_job=True,
            )
        if not elf.code or elf.has_text_relocations or max(elf.code[-1].end, *elf.imports, 0) > _FARTHEST_ADDRESS:
            return refusal(
                f"has no figures for {program}: it lacks section headers, is too large, or has text relocations."
            )
        hooks = choose_hooks(elf, find_debug_file(elf, folder), program, without_stubs)
        watched = [str(candidate) for candidate in candidates(elf, folder)]
        image, patched = _Assembler(elf.code, hooks).assemble(), int(np.count_nonzero(hooks.displaced))
        return Plan(image, elf.build_id, patched, hooks.skipped, watched)
    except MALFORMED as error:
        return refusal(f"has no figures for {program}, which cannot be read as an ELF file ({error}).")


class _Assembler:
    """The code is laid out as if it began at the object's address 0. Functions come before imports and probes."""

    def __init__(self, sections: list[Section], chosen: Hooks) -> None:
        self._sections, self._chosen = sections, chosen
        self._rows = rows = np.flatnonzero(chosen.name_of >= 0)
        imports, probes = chosen.imports, chosen.probes
        self._first_probe = len(rows) + len(imports)
        self._slots = np.array([each.slot for each in imports], np.uint64)
        self._hooks = hooks = np.zeros(self._first_probe + len(probes), _HOOK)
        hooks["address"][: len(rows)] = chosen.functions.columns["address"][rows]
        hooks["address"][len(rows) :] = [*self._slots.tolist(), *(probe.address for probe in probes)]
        hooks["kind"][: len(rows)] = chosen.kinds[rows]
        hooks["kind"][len(rows) :] = [
            *(each.kind | each.exit << EXIT_SHIFT for each in imports),
            *(each.kind for each in probes),
        ]

        moved = [row for row in chosen.moved if chosen.displaced[row]]
        self._bodies = dict(
            zip(np.searchsorted(rows, moved).tolist(), map(chosen.moved.__getitem__, moved), strict=True)
        )
        """By hook, what follows its thunk, unless that is a plain prologue."""
        self._bodies |= enumerate(
            [*map(patching.jump_through, self._slots.tolist()), *(each.after for each in probes)], len(rows)
        )
        hooks["moves_call"][list(self._bodies)] = [body.has_call for body in self._bodies.values()]
        self._plain = np.pad(chosen.displaced[rows], (0, len(hooks) - len(rows)))
        """By hook, the size of its plain prologue."""
        self._plain[list(self._bodies)] = 0
        self._leads = np.zeros(len(hooks), np.int64)
        self._leads[self._first_probe :] = [len(probe.before.code) for probe in probes]

    def assemble(self) -> bytes:
        code, fixups = self._code()
        points, text = self._points(), self._text()
        counts = len(self._rows), len(self._hooks), len(points), len(fixups), len(code), len(text)
        header = PlanHeader(PLAN_VERSION, 0, *counts, self._chosen.has_stack_reader)
        return b"".join([bytes(header), *(part.tobytes() for part in (self._hooks, points, fixups, code)), text])

    def _code(self) -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
        """Lays out the thunks, and gives the code with the offsets of its displacements that lead into the object."""
        sizes = np.where(self._plain, self._plain + machine.JUMP_SIZE, 0)
        sizes[list(self._bodies)] = [len(body.code) for body in self._bodies.values()]
        sizes = (self._leads + THUNK_SIZE + sizes + _ALIGNMENT - 1) // _ALIGNMENT * _ALIGNMENT
        self._hooks["thunk"] = thunks = np.cumsum(sizes) - sizes + self._leads
        code = np.full(sizes.sum(), patching.TRAP[0], np.uint8)
        _store(code, thunks, np.zeros((len(thunks), THUNK_SIZE), np.uint8))

        references = []
        for size in (np.flatnonzero(np.bincount(self._plain)[1:]) + 1).tolist():
            hooks = np.flatnonzero(self._plain == size)
            addresses, starts = self._hooks["address"][hooks], thunks[hooks] + THUNK_SIZE
            _store(code, starts, code_at(self._sections, addresses.astype(np.uint64), size))
            code[starts + size], end = patching.JUMP[0], starts + size + machine.JUMP_SIZE
            references.append(np.column_stack([end - _DISPLACEMENT.itemsize, end, addresses.astype(np.int64) + size]))
        references.append(self._references_of_plain(code))
        befores = [probe.before for probe in self._chosen.probes]
        starts = np.append(thunks[list(self._bodies)] + THUNK_SIZE, (thunks - self._leads)[self._first_probe :])
        pieces = list(zip(starts.tolist(), [*self._bodies.values(), *befores], strict=True))
        view = code.data
        for start, piece in pieces:
            view[start : start + len(piece.code)] = piece.code
        others = [(at + offset, at + base, target) for at, piece in pieces for offset, base, target in piece.references]
        offsets, bases, targets = np.concatenate([*references, np.array(others, np.int64).reshape(-1, 3)]).T
        _store_displacements(code, offsets, targets - bases)
        jumps = [(at + piece.import_jump[0], piece.import_jump[1]) for at, piece in pieces if piece.import_jump]
        at, slots = np.array(jumps, np.int64).reshape(-1, 2).T
        _store_displacements(code, at, thunks[self._import_hooks(slots)] - (at + _DISPLACEMENT.itemsize))
        return code, np.sort(offsets).astype(np.uint32)

    def _references_of_plain(self, code: NDArray[np.uint8]) -> Column:
        """Those of the plain prologues' own displacements, which have been copied to `code` as they were."""
        inside = self._chosen.functions.columns["prologue"]["displacement_at"][self._rows]
        hooks = np.flatnonzero((inside > 0) & (self._plain[: len(inside)] > 0))
        starts, sizes = self._hooks["thunk"][hooks].astype(np.int64) + THUNK_SIZE, self._plain[hooks]
        offsets = starts + inside[hooks]
        old = code[offsets[:, None] + np.arange(_DISPLACEMENT.itemsize)].view(_DISPLACEMENT)[:, 0]
        return np.column_stack([offsets, starts + sizes, self._hooks["address"][hooks].astype(np.int64) + sizes + old])

    def _import_hooks(self, slots: NDArray[Any]) -> Column:
        return len(self._rows) + np.searchsorted(self._slots, slots.astype(np.uint64))

    def _points(self) -> NDArray[np.void]:
        chosen, uses = self._chosen, self._chosen.import_uses
        hooks = np.append(np.flatnonzero(chosen.displaced[self._rows]), np.arange(self._first_probe, len(self._hooks)))
        groups = [self._patched(self._hooks["address"][hooks], hooks, patching.JUMP, self._leads[hooks])]
        for size in np.flatnonzero(np.bincount(uses["size"])).tolist():
            sized = uses[uses["size"] == size]
            code = code_at(self._sections, sized["address"], size)
            order = np.lexsort(code.T[: -_DISPLACEMENT.itemsize])
            changes = np.diff(code[order, : -_DISPLACEMENT.itemsize], axis=0).any(axis=1)
            for alike in np.split(order, np.flatnonzero(changes) + 1):
                opcode, slots = patching.redirected(code[alike[0]].tobytes()), sized["slot"][alike]
                groups.append(self._patched(sized["address"][alike], self._import_hooks(slots), opcode, 0))
        for hook, imported in enumerate(chosen.imports, len(self._rows)):
            groups += (self._patched(np.array([at]), hook, code[:1], -THUNK_SIZE) for at, code in imported.bypasses)
        points = np.concatenate(groups)
        return points.take(np.argsort(points["address"], kind="stable"))

    def _patched(
        self, addresses: NDArray[Any], hooks: Column | int, opcode: bytes, leads: Column | int
    ) -> NDArray[np.void]:
        """The patch points that put one opcode at these addresses."""
        points, size = np.zeros(len(addresses), _POINT), len(opcode) + _DISPLACEMENT.itemsize
        points["address"], points["hook"], points["opcode_size"], points["lead"] = addresses, hooks, len(opcode), leads
        points["opcode"][:, : len(opcode)] = list(opcode)
        points["original"][:, :size] = code_at(self._sections, addresses.astype(np.uint64), size)
        return points

    def _text(self) -> bytes:
        """Gives the hooks their names. Modules and files are stored once each, as many functions share them."""
        chosen, hooks = self._chosen, self._hooks[: self._first_probe]
        symbols = [each.symbol for each in chosen.imports]
        names = [*chosen.names, *(Name(demangled(symbol)) for symbol in symbols)]
        procedures, modules, files, lines = (list(map(attrgetter(field), names)) for field in Name._fields)
        shared = {text: number for number, text in enumerate(dict.fromkeys(["", *symbols, *modules, *files]))}
        text = "\0".join([*shared, *procedures, ""]).encode("utf-8", "surrogateescape")
        offsets = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == 0) + 1)
        if len(offsets) != len(shared) + len(procedures) + 1:
            raise ValueError("a name holds a null character")
        name = np.append(chosen.name_of[self._rows], np.arange(len(chosen.names), len(names)))
        hooks["procedure"], hooks["line"] = offsets[len(shared) + name], np.array(lines, np.int64)[name]
        for field, column in (("module", modules), ("file", files)):
            hooks[field] = offsets[np.fromiter(map(shared.__getitem__, column), np.intp, len(column))[name]]
        hooks["symbol"][len(self._rows) :] = offsets[[shared[symbol] for symbol in symbols]]
        return text


def _store(code: NDArray[np.uint8], offsets: Column, rows: NDArray[np.uint8]) -> None:
    code[offsets[:, None] + np.arange(rows.shape[1])] = rows


def _store_displacements(code: NDArray[np.uint8], offsets: Column, values: Column) -> None:
    if (values != (narrow := values.astype(_DISPLACEMENT))).any():
        raise OverflowError("an instruction refers to an address that is out of reach")
    _store(code, offsets, narrow[:, None].view(np.uint8))
