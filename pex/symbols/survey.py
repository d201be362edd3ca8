"""All of an object's instructions: where they branch to, and which of them use an import."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from iced_x86 import Code, Decoder, FlowControl, Instruction, Register

from pex.symbols.elf.file import Elf
from pex.symbols.elf.functions import Function, holder_of

_target_of = attrgetter("near_branch_target")
_KEPT_ACROSS_CALLS = (Register.RBX, Register.RBP, Register.R12, Register.R13, Register.R14, Register.R15)
_THROUGH_SLOT = (re.compile(rb"\xff[\x15\x25]"), re.compile(rb"\x8b[\x1d\x25\x2d\x35\x3d]"))
"""The opcode and the next byte of a call, a jump, or a load of one of those registers. A displacement ends each."""


class ImportUse(NamedTuple):
    """A call or jump through a slot of the global offset table, or a load of the slot into a register to be called."""

    instruction: Instruction
    code: bytes
    function: Function | None

    @property
    def slot(self) -> int:
        return self.instruction.ip_rel_memory_address


@dataclass
class Survey:
    callers: dict[int, list[Function]] = field(default_factory=lambda: defaultdict(list))
    """By target: the functions that call it, or jump to it from outside."""
    jumpers: dict[int, list[Function]] = field(default_factory=lambda: defaultdict(list))
    """Only those that jump."""
    called: set[int] = field(default_factory=set)
    targets: set[int] = field(default_factory=set)
    """Of every branch."""
    looping: set[Function] = field(default_factory=set)
    """Those that jump back to their own first instruction."""
    branched_to: set[int] = field(default_factory=set)
    """By a conditional branch in another function."""
    rejoining: set[Function] = field(default_factory=set)
    """Those that jump into the middle of another."""
    import_uses: list[ImportUse] = field(default_factory=list)


def survey(elf: Elf, functions: list[Function]) -> Survey:
    found = Survey()
    starts = {function.address for function in functions}
    for function in functions:
        start, end = function.address, function.end
        for branch in filter(_target_of, Decoder(64, function.code(function.size), ip=start)):
            target = branch.near_branch_target
            found.targets.add(target)
            if not start < target < end:
                _note_branch(found, function, branch, target)
                if target not in starts and holder_of(target, functions):
                    found.rejoining.add(function)
    holders = (holder_of(address, functions) for address in _possible_import_uses(elf))
    for function in filter(None, dict.fromkeys(holders)):
        found.import_uses += _import_uses(function, elf.imports)
    for section in elf.code:
        if section.name.startswith(".plt"):
            for instruction in Decoder(64, section.data, ip=section.address):
                if instruction.code == Code.JMP_RM64 and instruction.ip_rel_memory_address in elf.imports:
                    offset = instruction.ip - section.address
                    found.import_uses.append(
                        ImportUse(instruction, section.data[offset : offset + instruction.len], None)
                    )
    return found


def _possible_import_uses(elf: Elf) -> list[int]:
    """Where bytes look like one. That is far quicker to find than to ask of each instruction, and misses none."""
    addresses = []
    for section in elf.code:
        for at in (match.end() for pattern in _THROUGH_SLOT for match in pattern.finditer(section.data)):
            displacement = int.from_bytes(section.data[at : at + 4], "little", signed=True)
            if section.address + at + 4 + displacement in elf.imports:
                addresses.append(section.address + at)
    return sorted(addresses)


def _import_uses(function: Function, imports: dict[int, str]) -> list[ImportUse]:
    start, code = function.address, function.code(function.size)
    uses, loads = [], []
    for instruction in Decoder(64, code, ip=start):
        if instruction.is_ip_rel_memory_operand and instruction.ip_rel_memory_address in imports:
            use = ImportUse(instruction, code[instruction.ip - start : instruction.next_ip - start], function)
            if instruction.code in (Code.CALL_RM64, Code.JMP_RM64):
                uses.append(use)
            elif instruction.code == Code.MOV_R64_RM64 and instruction.op0_register in _KEPT_ACROSS_CALLS:
                loads.append(use)
    return uses + _loaded_to_be_called(loads, Decoder(64, code, ip=start)) if loads else uses


def _note_branch(found: Survey, function: Function, instruction: Instruction, target: int) -> None:
    flow = instruction.flow_control
    found.callers[target].append(function)
    if flow == FlowControl.CALL:
        found.called.add(target)
        return
    found.jumpers[target].append(function)
    if target == function.address:
        found.looping.add(function)
    elif flow == FlowControl.CONDITIONAL_BRANCH:
        found.branched_to.add(target)


def _loaded_to_be_called(loads: list[ImportUse], instructions: Decoder) -> list[ImportUse]:
    """Compilers keep a much-called import in a register. A load counts if the register's next use is a call."""
    by_address = {use.instruction.ip: use for use in loads}
    waiting: dict[int, ImportUse] = {}
    called = []
    for instruction in instructions:
        if instruction.ip in by_address:
            waiting[instruction.op0_register] = by_address[instruction.ip]
        elif waiting:
            for register in (instruction.op0_register, instruction.op1_register):
                if (use := waiting.pop(register, None)) and instruction.code == Code.CALL_RM64:
                    called.append(use)
    return called
