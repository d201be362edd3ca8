"""Probes for the `syscall` instructions with which an object may start a program without the C library.

The hook runs just before the instruction. If the call is an exec, the agent makes it instead, with its own variables in
the environment.
"""

import re
from collections.abc import Collection, Iterator

from iced_x86 import Code, Decoder, FlowControl, Instruction, Mnemonic, OpKind, Register

from pex.abi.plan import HookKind
from pex.arch.machine_code import BranchGraph, Function, Section, function_at
from pex.arch.patches import CannotMove, Moved, Probe
from pex.arch.x86_64.machine import JUMP_SIZE
from pex.arch.x86_64.patching.jumps import JUMP
from pex.arch.x86_64.patching.probes import as_if_called_from
from pex.arch.x86_64.patching.prologue import FILLERS, move_instruction
from pex.arch.x86_64.syscalls import NUMBERS

_SYSCALL = b"\x0f\x05"
_EXECS = (NUMBERS["execve"], NUMBERS["execveat"])
_SKIP_RED_ZONE = b"\x48\x8d\x64\x24\x80"
"""lea -128(%rsp), %rsp"""
_BACK_ABOVE_RED_ZONE = b"\x48\x8d\xa4\x24\x88\x00\x00\x00"
"""lea 136(%rsp), %rsp: past the probe's return address too."""
_RAX = (Register.RAX, Register.EAX, Register.AX, Register.AL, Register.AH)


def exec_probes(
    sections: list[Section], functions: list[Function], graph: BranchGraph, prologues: dict[Function, Moved]
) -> Iterator[Probe]:
    """`sections` are those of code, and `prologues` are the ones that hooks have moved."""
    taken = {use.address for use in graph.import_uses}
    candidates = (each.address + found.start() for each in sections for found in re.finditer(_SYSCALL, each.data))
    for function in filter(None, dict.fromkeys(function_at(address, functions) for address in candidates)):
        yield from _probes_in(function, graph.targets, taken, prologues.get(function, Moved()).displaced)


def _probes_in(function: Function, targets: set[int], taken: Collection[int], displaced: int) -> Iterator[Probe]:
    """`taken` are the addresses of instructions that other hooks replace, and `displaced` is the prologue's size."""
    code = function.code(function.room)
    instructions = list(Decoder(64, code, ip=function.address))
    has_table = any(each.flow_control == FlowControl.INDIRECT_BRANCH for each in instructions)
    free_from = function.address + displaced

    def can_replace(run: list[Instruction]) -> bool:
        is_entered = not targets.isdisjoint(range(run[0].ip + 1, run[-1].next_ip)) or (has_table and len(run) > 1)
        return run[0].ip >= free_from and not is_entered and not any(each.ip in taken for each in run)

    for index, each in enumerate(instructions):
        if each.code != Code.SYSCALL or each.ip >= function.end:
            continue
        number = _number_loaded(instructions[:index], targets)
        if number is not None and number not in _EXECS:
            continue
        for run in filter(can_replace, _runs(instructions, index, may_move_call=number is not None)):
            if probe := _probe(code[run[0].ip - function.address : run[-1].next_ip - function.address], run, each):
                free_from = max(run[-1].next_ip, each.next_ip)
                yield probe
                break


def _number_loaded(before: list[Instruction], targets: set[int]) -> int | None:
    """The system call's number, if the code that leads straight to it loads a constant."""
    for each in reversed(before):
        if each.flow_control != FlowControl.NEXT or each.next_ip in targets:
            break
        if each.op0_register in _RAX:
            if each.mnemonic == Mnemonic.XOR and each.op1_register == each.op0_register:
                return 0
            is_constant = each.op1_kind in (OpKind.IMMEDIATE32, OpKind.IMMEDIATE32TO64)
            return each.immediate32 if each.mnemonic == Mnemonic.MOV and is_constant else None
    return None


def _runs(instructions: list[Instruction], call: int, *, may_move_call: bool) -> Iterator[list[Instruction]]:
    """The shortest runs of instructions that have room for a jump, and end just before the call or take it in.

    Only an exec may move: a thread could sleep in any other call until after the hooks' code is gone.
    """
    for last in range(call - 1, min(len(instructions), call + JUMP_SIZE) if may_move_call else call):
        for first in range(min(last, call), -1, -1):
            if first < call and instructions[first].flow_control != FlowControl.NEXT:
                break
            if instructions[last].next_ip - instructions[first].ip >= JUMP_SIZE:
                yield instructions[first : last + 1]
                break


def _probe(code: bytes, run: list[Instruction], call: Instruction) -> Probe | None:
    start = run[0].ip
    before, after = Moved(displaced=len(code)), Moved(bytearray(_BACK_ABOVE_RED_ZONE), displaced=len(code))
    decoder, goes_on = Decoder(64, code, ip=start), True
    try:
        for each in decoder:
            raw = code[each.ip - start : each.next_ip - start]
            if each.ip == call.ip:
                after.code += raw
            elif goes_on:
                goes_on = move_instruction(before if each.ip < call.ip else after, each, raw, decoder, set())
            elif each.mnemonic not in FILLERS:
                return None
    except CannotMove:
        return None
    if goes_on:
        after.refer(JUMP, run[-1].next_ip)
    before.code += _SKIP_RED_ZONE
    return Probe(start, code[:JUMP_SIZE], HookKind.HOOK_EXEC, as_if_called_from(call.ip, before), after)
