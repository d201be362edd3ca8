"""A plan: all that the agent needs to hook one object, worked out here so that the agent need decode nothing."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

from iced_x86 import Code

from pex.symbols.debug_file import candidates, find_debug_file
from pex.symbols.demangle import demangled
from pex.symbols.elf import MALFORMED, Elf
from pex.symbols.hooks import Hooks, choose_hooks, stack_walker
from pex.symbols.names import Name
from pex.symbols.plan_layout import PLAN_VERSION, THUNK_SIZE, HookKind, PlanHeader, PlanHook, PlanSite
from pex.symbols.planned import Plan, refusal
from pex.symbols.prologue import Moved
from pex.symbols.survey import ImportUse

_FARTHEST_ADDRESS = 2**30
_JUMP = b"\xe9"


def make_plan(path: Path, folder: Path | None, program: str) -> Plan:
    """`folder` is where to look for a debug file, and `program` names the functions that have no symbol."""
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
        hooks = choose_hooks(elf, find_debug_file(elf, folder), program)
        watched = [str(candidate) for candidate in candidates(elf, folder)]
        return Plan(_Assembler(hooks).assemble(), elf.build_id, len(hooks.functions), hooks.skipped, watched)
    except MALFORMED as error:
        return refusal(f"has no figures for {program}, which cannot be read as an ELF file ({error}).")


@dataclass
class _Assembler:
    """The code is laid out as if it began at the object's address 0."""

    chosen: Hooks
    hooks: list[bytes] = field(default_factory=list)
    sites: list[tuple[int, bytes]] = field(default_factory=list)
    fixups: list[int] = field(default_factory=list)
    code: bytearray = field(default_factory=bytearray)
    text: bytearray = field(default_factory=lambda: bytearray(1))
    offsets: dict[str, int] = field(default_factory=lambda: {"": 0})

    def assemble(self) -> bytes:
        import_jumps = []
        for hook in self.chosen.functions:
            self._site(hook.function.address, _JUMP, hook.function.code(8))
            body = self._hook(hook.function.address, hook.kind, "", hook.name, hook.moved) + THUNK_SIZE
            if hook.moved.import_jump:
                import_jumps.append((body + hook.moved.import_jump[0], hook.moved.import_jump[1]))
        thunks = {}
        for imported in self.chosen.imports:
            for use in imported.uses:
                self._site(use.instruction.ip, *_redirected(use))
            through_slot = Moved()
            through_slot.refer(b"\xff\x25", imported.slot)
            name = Name(demangled(imported.symbol))
            thunks[imported.slot] = self._hook(imported.slot, imported.kind, imported.symbol, name, through_slot)
        for at, slot in import_jumps:
            struct.pack_into("<i", self.code, at, thunks[slot] - (at + 4))
        counts = len(self.chosen.functions), len(self.hooks), len(self.sites), len(self.fixups)
        header = PlanHeader(PLAN_VERSION, 0, *counts, len(self.code), len(self.text))
        sites = [site for _, site in sorted(self.sites)]
        return b"".join(
            [
                bytes(header),
                *self.hooks,
                *sites,
                struct.pack(f"<{len(self.fixups)}I", *self.fixups),
                self.code,
                self.text,
            ]
        )

    def _site(self, address: int, opcode: bytes, code: bytes) -> None:
        """Of the hook that is added next."""
        site = PlanSite(address, len(self.hooks), len(opcode), tuple(opcode), tuple(code[: len(opcode) + 4]))
        self.sites.append((address, bytes(site)))

    def _hook(self, address: int, kind: HookKind, symbol: str, name: Name, moved: Moved) -> int:
        thunk = len(self.code)
        body = thunk + THUNK_SIZE
        self.code += bytes(THUNK_SIZE) + moved.code + b"\xcc" * (-(body + len(moved.code)) % 16)
        for offset, origin, target in moved.references:
            struct.pack_into("<i", self.code, body + offset, target - (body + origin))
            self.fixups.append(body + offset)
        texts = map(self._text, (symbol, name.procedure, name.module, name.file))
        self.hooks.append(bytes(PlanHook(address, thunk, kind, moved.has_call, *texts, name.line)))
        return thunk

    def _text(self, text: str) -> int:
        if text not in self.offsets:
            self.offsets[text] = len(self.text)
            self.text += text.encode("utf-8", "surrogateescape") + b"\0"
        return self.offsets[text]


def _redirected(use: ImportUse) -> tuple[bytes, bytes]:
    """The opcode of an instruction that reaches the hook directly, and the bytes that it replaces."""
    if use.instruction.code == Code.JMP_RM64:
        return _JUMP, use.code
    if use.instruction.code == Code.CALL_RM64:
        return b"\x67" * (len(use.code) - 5) + b"\xe8", use.code  # A harmless prefix keeps the return address the same.
    return bytes([use.code[0], 0x8D, use.code[2]]), use.code  # mov becomes lea.
