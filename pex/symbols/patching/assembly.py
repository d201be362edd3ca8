"""A plan: all that the agent needs to hook one object, worked out here so that the agent need decode nothing."""

import struct
from pathlib import Path

from iced_x86 import Code

from pex.abi.fields import packer
from pex.abi.plan import EXIT_SHIFT, PLAN_VERSION, THUNK_SIZE, HookKind, PlanHeader, PlanHook, PlanSite
from pex.symbols.demangle import demangled
from pex.symbols.elf.debug_file import candidates, find_debug_file
from pex.symbols.elf.file import MALFORMED, Elf
from pex.symbols.names import Name
from pex.symbols.patching.cache import Plan, refusal
from pex.symbols.patching.hooks import FunctionHook, Hooks, choose_hooks, stack_walker
from pex.symbols.patching.prologue import JUMP_SIZE, Moved
from pex.symbols.survey import ImportUse

_FARTHEST_ADDRESS = 2**30
_JUMP = b"\xe9"
_HOOK, _SITE, _DISPLACEMENT = packer(PlanHook), packer(PlanSite), struct.Struct("<i")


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
        self._sites: list[tuple[int, bytes]] = []
        self._fixups: list[int] = []
        self._code, self._text = bytearray(), _Text()

    def assemble(self, chosen: Hooks) -> bytes:
        import_jumps = []
        parts = [FunctionHook(part, name, HookKind.HOOK_FUNCTION, Moved()) for part, name in chosen.cold_parts]
        functions = sorted(chosen.functions + parts, key=lambda hook: hook.function.address)
        for function, name, kind, moved, way_out in functions:
            if moved.displaced:
                self._site(function.address, _JUMP, function.code(JUMP_SIZE))
            body = self._hook(function.address, kind | way_out << EXIT_SHIFT, "", name, moved) + THUNK_SIZE
            if moved.import_jump:
                import_jumps.append((body + moved.import_jump[0], moved.import_jump[1]))
        thunks = {}
        for imported in chosen.imports:
            for use in imported.uses:
                self._site(use.instruction.ip, *_redirected(use))
            for address, code in imported.bypasses:
                self._site(address, code[:1], code, lead=-THUNK_SIZE)
            through_slot = Moved()
            through_slot.refer(b"\xff\x25", imported.slot)
            name = Name(demangled(imported.symbol))
            import_kind = imported.kind | imported.exit << EXIT_SHIFT
            thunks[imported.slot] = self._hook(imported.slot, import_kind, imported.symbol, name, through_slot)
        for probe in chosen.probes:
            self._site(probe.address, _JUMP, probe.original, lead=len(probe.before.code))
            self._add_code(probe.before)
            self._hook(probe.address, probe.kind, "", Name(""), probe.after)
        for at, slot in import_jumps:
            _DISPLACEMENT.pack_into(self._code, at, thunks[slot] - (at + 4))
        counts = len(functions), len(self._hooks), len(self._sites), len(self._fixups)
        sites = [site for _, site in sorted(self._sites)]
        fixups = struct.pack(f"<{len(self._fixups)}I", *self._fixups)
        header = bytes(
            PlanHeader(PLAN_VERSION, 0, *counts, len(self._code), len(self._text.data), chosen.has_stack_reader)
        )
        return b"".join([header, *self._hooks, *sites, fixups, self._code, self._text.data])

    def _site(self, address: int, opcode: bytes, code: bytes, lead: int = 0) -> None:
        """Of the hook that is added next."""
        site = _SITE.pack(address, len(self._hooks), len(opcode), opcode, code[: len(opcode) + 4], lead)
        self._sites.append((address, site))

    def _hook(self, address: int, kind: int, symbol: str, name: Name, moved: Moved) -> int:
        code, text, thunk = self._code, self._text, len(self._code)
        code += bytes(THUNK_SIZE)
        self._add_code(moved)
        code += b"\xcc" * (-len(code) % 16)
        texts = text[symbol], text[name.procedure], text[name.module], text[name.file]
        self._hooks.append(_HOOK.pack(address, thunk, kind, moved.has_call, *texts, name.line))
        return thunk

    def _add_code(self, moved: Moved) -> None:
        start = len(self._code)
        self._code += moved.code
        for offset, origin, target in moved.references:
            _DISPLACEMENT.pack_into(self._code, start + offset, target - (start + origin))
            self._fixups.append(start + offset)


class _Text(dict[str, int]):
    """Gives the offset of a string in `data`, to which it is added the first time."""

    def __init__(self) -> None:
        super().__init__({"": 0})
        self.data = bytearray(1)

    def __missing__(self, text: str) -> int:
        self[text] = offset = len(self.data)
        self.data += text.encode("utf-8", "surrogateescape") + b"\0"
        return offset


def _redirected(use: ImportUse) -> tuple[bytes, bytes]:
    """The opcode of an instruction that reaches the hook directly, and the bytes that it replaces."""
    if use.instruction.code == Code.JMP_RM64:
        return _JUMP, use.code
    if use.instruction.code == Code.CALL_RM64:
        return b"\x67" * (len(use.code) - 5) + b"\xe8", use.code  # A harmless prefix keeps the return address the same.
    return bytes([use.code[0], 0x8D, use.code[2]]), use.code  # mov becomes lea.
