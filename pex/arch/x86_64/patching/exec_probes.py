"""Probes for the `syscall` instructions with which an object may start a program without the C library.

The hook runs just before the instruction. If the call is an exec, the agent makes it instead, with its own variables in
the environment.
"""

from collections.abc import Collection, Iterator

import numpy as np

from pex.abi.instructions import (
    FLOW_INDIRECT_JUMP,
    FLOW_NEXT,
    HAS_SYSCALL,
    OP_CONSTANT,
    OP_FILLER,
    OP_SYSCALL,
    OP_XOR,
    Instruction,
)
from pex.abi.plan import HookKind
from pex.arch.branch_graph import BranchGraph
from pex.arch.machine_code import AddressSet, Function
from pex.arch.patches import CannotMove, Moved, Probe
from pex.arch.x86_64.decoding import RAX, decode
from pex.arch.x86_64.machine import JUMP_SIZE
from pex.arch.x86_64.patching.jumps import JUMP
from pex.arch.x86_64.patching.probes import as_if_called_from
from pex.arch.x86_64.patching.prologue import move_instruction
from pex.arch.x86_64.syscalls import NUMBERS
from pex.model.columns import Column

_EXECS = (NUMBERS["execve"], NUMBERS["execveat"])
_SKIP_RED_ZONE = b"\x48\x8d\x64\x24\x80"
"""lea -128(%rsp), %rsp"""
_BACK_ABOVE_RED_ZONE = b"\x48\x8d\xa4\x24\x88\x00\x00\x00"
"""lea 136(%rsp), %rsp: past the probe's return address too."""


def exec_probes(graph: BranchGraph, displaced: Column) -> Iterator[Probe]:
    """`displaced` has the size of each function's moved prologue."""
    rows = np.flatnonzero(graph.functions.has(HAS_SYSCALL))
    for function, size in zip(graph.functions.at(rows), displaced[rows].tolist(), strict=True):
        yield from _probes_in(function, graph.targets, graph.use_addresses, size)


def _probes_in(function: Function, targets: AddressSet, taken: Collection[int], displaced: int) -> Iterator[Probe]:
    """`taken` are the addresses of instructions that other hooks replace, and `displaced` is the prologue's size."""
    instructions = decode(function.code(function.room), function.address)
    has_table = any(each.flow == FLOW_INDIRECT_JUMP for each in instructions)
    free_from = function.address + displaced

    def can_replace(run: list[Instruction]) -> bool:
        is_entered = targets.any_in(run[0].address + 1, run[-1].end) or (has_table and len(run) > 1)
        return run[0].address >= free_from and not is_entered and not any(each.address in taken for each in run)

    for index, each in enumerate(instructions):
        if each.operation != OP_SYSCALL or each.address >= function.end:
            continue
        number = _number_loaded(instructions[:index], targets)
        if number is not None and number not in _EXECS:
            continue
        for run in filter(can_replace, _runs(instructions, index, may_move_call=number is not None)):
            if probe := _probe(function, run, each):
                free_from = max(run[-1].end, each.end)
                yield probe
                break


def _number_loaded(before: list[Instruction], targets: AddressSet) -> int | None:
    """The system call's number, if the code that leads straight to it loads a constant."""
    for each in reversed(before):
        if each.flow != FLOW_NEXT or each.end in targets:
            break
        if each.first == RAX:
            if each.operation == OP_XOR and each.second == RAX:
                return 0
            return each.immediate % 2**32 if each.operation == OP_CONSTANT and each.width >= 4 else None
    return None


def _runs(instructions: list[Instruction], call: int, *, may_move_call: bool) -> Iterator[list[Instruction]]:
    """The shortest runs of instructions that have room for a jump, and end just before the call or take it in.

    Only an exec may move: a thread could sleep in any other call until after the hooks' code is gone.
    """
    for last in range(call - 1, min(len(instructions), call + JUMP_SIZE) if may_move_call else call):
        for first in range(min(last, call), -1, -1):
            if first < call and instructions[first].flow != FLOW_NEXT:
                break
            if instructions[last].end - instructions[first].address >= JUMP_SIZE:
                yield instructions[first : last + 1]
                break


def _probe(function: Function, run: list[Instruction], call: Instruction) -> Probe | None:
    start, size, goes_on = run[0].address, run[-1].end - run[0].address, True
    before, after = Moved(displaced=size), Moved(bytearray(_BACK_ABOVE_RED_ZONE), displaced=size)
    try:
        for each in run:
            if each is call:
                after.code += function.code(each.size, each.address - function.address)
            elif goes_on:
                goes_on = move_instruction(before if each.address < call.address else after, each, function)
            elif each.operation != OP_FILLER:
                return None
    except CannotMove:
        return None
    if goes_on:
        after.refer(JUMP, run[-1].end)
    before.code += _SKIP_RED_ZONE
    original = function.code(JUMP_SIZE, start - function.address)
    return Probe(start, original, HookKind.HOOK_EXEC, as_if_called_from(call.address, before), after)
