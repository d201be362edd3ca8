"""Building an object's branch graph from all of its x86-64 instructions."""

import re
from operator import attrgetter

from iced_x86 import Code, Decoder, FlowControl, Instruction, Register

from pex.arch.machine_code import BranchGraph, Function, ImportUse, Section, function_at
from pex.arch.x86_64.decoding import instructions_of

_target_of = attrgetter("near_branch_target")
_CALLEE_SAVED = (Register.RBX, Register.RBP, Register.R12, Register.R13, Register.R14, Register.R15)
_THROUGH_SLOT = (re.compile(rb"\xff[\x15\x25]"), re.compile(rb"\x8b[\x1d\x25\x2d\x35\x3d]"))
"""The opcode and ModRM byte of a call, a jump, or a load of a callee-saved register. A displacement follows each."""


def branch_graph(sections: list[Section], functions: list[Function], imports: dict[int, str]) -> BranchGraph:
    """`sections` are those of code, and `imports` is by GOT slot."""
    graph = BranchGraph()
    is_interior = {function.address: False for function in functions}
    for function in functions:
        start, end = function.address, function.end
        for branch in filter(_target_of, instructions_of(function)):
            target = branch.near_branch_target
            graph.targets.add(target)
            if start < target < end:
                continue
            graph.callers[target].append(function)
            if target not in is_interior:
                is_interior[target] = bool(function_at(target, functions))
            if is_interior[target]:
                graph.rejoining.add(function)
            flow = branch.flow_control
            if flow == FlowControl.CALL:
                graph.called.add(target)
                continue
            graph.jumpers[target].append(function)
            if target == start:
                graph.looping.add(function)
            elif flow == FlowControl.CONDITIONAL_BRANCH:
                graph.branched_to.add(target)
    users = (function_at(address, functions) for address in _possible_import_uses(sections, imports))
    for function in filter(None, dict.fromkeys(users)):
        graph.import_uses += _import_uses(function, imports)
    for section in sections:
        if section.name.startswith(".plt"):
            for each in Decoder(64, section.data, ip=section.address):
                if each.code == Code.JMP_RM64 and each.ip_rel_memory_address in imports:
                    graph.import_uses.append(_use(each, section, None))
    return graph


def _possible_import_uses(sections: list[Section], imports: dict[int, str]) -> list[int]:
    """Where bytes look like a use of an import. That is far quicker than to ask each instruction, and misses none."""
    addresses = []
    for section in sections:
        for at in (match.end() for pattern in _THROUGH_SLOT for match in pattern.finditer(section.data)):
            displacement = int.from_bytes(section.data[at : at + 4], "little", signed=True)
            if section.address + at + 4 + displacement in imports:
                addresses.append(section.address + at)
    return sorted(addresses)


def _import_uses(function: Function, imports: dict[int, str]) -> list[ImportUse]:
    """Compilers keep a much-called import in a register. Such a load counts if the register's next use is a call."""
    branches, called_loads, loads = [], [], dict[int, Instruction]()
    for each in instructions_of(function):
        if each.is_ip_rel_memory_operand and each.ip_rel_memory_address in imports:
            if each.code in (Code.CALL_RM64, Code.JMP_RM64):
                branches.append(each)
            elif each.code == Code.MOV_R64_RM64 and each.op0_register in _CALLEE_SAVED:
                loads[each.op0_register] = each
                continue
        if loads:
            for register in (each.op0_register, each.op1_register):
                if (load := loads.pop(register, None)) and each.code == Code.CALL_RM64:
                    called_loads.append(load)
    return [_use(each, function.section, function) for each in branches + called_loads]


def _use(each: Instruction, section: Section, function: Function | None) -> ImportUse:
    offset = each.ip - section.address
    return ImportUse(each.ip, each.ip_rel_memory_address, section.data[offset : offset + each.len], function)
