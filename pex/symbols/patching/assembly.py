"""Assembling the plan that hooks one object, so that the agent need decode nothing."""

import struct
from pathlib import Path

from pex.abi.fields import packer
from pex.abi.plan import EXIT_SHIFT, PLAN_VERSION, THUNK_SIZE, HookKind, PatchPoint, PlanHeader, PlanHook
from pex.arch.current import machine, patching
from pex.arch.patches import Moved
from pex.symbols.demangle import demangled
from pex.symbols.elf.debug_file import candidates, find_debug_file
from pex.symbols.elf.file import MALFORMED, Elf
from pex.symbols.names import Name
from pex.symbols.patching.hooks import FunctionHook, Hooks, choose_hooks, stack_walker
from pex.symbols.patching.plan import Plan, refusal

_FARTHEST_ADDRESS = 2**30
_HOOK, _POINT = packer(PlanHook), packer(PatchPoint)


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
        return Plan(_Assembler().assemble(hooks), elf.build_id, len(hooks.functions), hooks.skipped, watched)
    except MALFORMED as error:
        return refusal(f"has no figures for {program}, which cannot be read as an ELF file ({error}).")


class _Assembler:
    """The code is laid out as if it began at the object's address 0."""

    def __init__(self) -> None:
        self._hooks: list[bytes] = []
        self._points: list[tuple[int, bytes]] = []
        self._fixups: list[int] = []
        self._code, self._text = bytearray(), _StringTable()

    def assemble(self, chosen: Hooks) -> bytes:
        import_jumps = []
        parts = [FunctionHook(part, name, HookKind.HOOK_FUNCTION, Moved()) for part, name in chosen.cold_parts]
        functions = sorted(chosen.functions + parts, key=lambda hook: hook.function.address)
        for function, name, kind, moved, exit_kind in functions:
            if moved.displaced:
                self._patch(function.address, patching.JUMP, function.code(machine.JUMP_SIZE))
            body = self._hook(function.address, kind | exit_kind << EXIT_SHIFT, "", name, moved) + THUNK_SIZE
            if moved.import_jump:
                import_jumps.append((body + moved.import_jump[0], moved.import_jump[1]))
        thunks = {}
        for imported in chosen.imports:
            for use in imported.uses:
                self._patch(use.address, patching.redirected(use), use.code)
            for address, code in imported.bypasses:
                self._patch(address, code[:1], code, lead=-THUNK_SIZE)
            through_slot = patching.jump_through(imported.slot)
            name = Name(demangled(imported.symbol))
            import_kind = imported.kind | imported.exit << EXIT_SHIFT
            thunks[imported.slot] = self._hook(imported.slot, import_kind, imported.symbol, name, through_slot)
        for probe in chosen.probes:
            self._patch(probe.address, patching.JUMP, probe.original, lead=len(probe.before.code))
            self._add_code(probe.before)
            self._hook(probe.address, probe.kind, "", Name(""), probe.after)
        for at, slot in import_jumps:
            patching.DISPLACEMENT.pack_into(self._code, at, thunks[slot] - (at + 4))
        counts = len(functions), len(self._hooks), len(self._points), len(self._fixups)
        points = [point for _, point in sorted(self._points)]
        fixups = struct.pack(f"<{len(self._fixups)}I", *self._fixups)
        header = bytes(
            PlanHeader(PLAN_VERSION, 0, *counts, len(self._code), len(self._text.data), chosen.has_stack_reader)
        )
        return b"".join([header, *self._hooks, *points, fixups, self._code, self._text.data])

    def _patch(self, address: int, opcode: bytes, code: bytes, lead: int = 0) -> None:
        """Adds a patch point that leads to the hook which is added next."""
        point = _POINT.pack(address, len(self._hooks), len(opcode), opcode, code[: len(opcode) + 4], lead)
        self._points.append((address, point))

    def _hook(self, address: int, kind: int, symbol: str, name: Name, moved: Moved) -> int:
        code, text, thunk = self._code, self._text, len(self._code)
        code += bytes(THUNK_SIZE)
        self._add_code(moved)
        code += patching.TRAP * (-len(code) % 16)
        texts = text[symbol], text[name.procedure], text[name.module], text[name.file]
        self._hooks.append(_HOOK.pack(address, thunk, kind, moved.has_call, *texts, name.line))
        return thunk

    def _add_code(self, moved: Moved) -> None:
        start = len(self._code)
        self._code += moved.code
        for offset, origin, target in moved.references:
            patching.DISPLACEMENT.pack_into(self._code, start + offset, target - (start + origin))
            self._fixups.append(start + offset)


class _StringTable(dict[str, int]):
    """The string table: gives the offset of a string in `data`, and adds the string the first time."""

    def __init__(self) -> None:
        super().__init__({"": 0})
        self.data = bytearray(1)

    def __missing__(self, text: str) -> int:
        self[text] = offset = len(self.data)
        self.data += text.encode("utf-8", "surrogateescape") + b"\0"
        return offset
