"""Seeing functions return while their return addresses stay true, for a job that reads its own stack.

A probe is a jump that takes the place of a few instructions: those before a `ret`, or those that follow a call. Either
kind is enough to close a frame, so one makes up for the other where there is no room.
"""

from collections.abc import Callable, Iterator

from pex.abi.instructions import (
    FLOW_BRANCH,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_JUMP,
    FLOW_RETURN,
    HAS_FRAME_POINTER,
    NO_REGISTER,
    OP_ADDRESS,
    OP_FILLER,
    OP_MAY_FAULT,
    OP_SYSCALL,
    OP_UNKNOWN,
    PROGRAM_COUNTER,
    Instruction,
)
from pex.abi.plan import Exit, HookKind
from pex.arch.branch_graph import BranchGraph
from pex.arch.machine_code import Function
from pex.arch.patches import CannotMove, Moved, Probe
from pex.arch.x86_64.decoding import CALLS, RBP, RSP, decode, instructions_of
from pex.arch.x86_64.machine import JUMP_SIZE
from pex.arch.x86_64.patching.jumps import JUMP
from pex.arch.x86_64.patching.prologue import GOES_ON, move_instruction

_LONGEST_SEARCH = 32
"""How many instructions after a call are tried for its probe."""
_BRANCHES = (FLOW_BRANCH, FLOW_JUMP)
_RET = b"\xc3"
_DROP_RETURN_ADDRESS = b"\x48\x8d\x64\x24\x08"
"""lea 8(%rsp), %rsp"""


class ProbePlanner:
    """Places the probes of one function: first `probe_exits`, if it is hooked, and then `probe_return_addresses`."""

    def __init__(self, function: Function, graph: BranchGraph, displaced: int) -> None:
        """`displaced` is the size of the moved prologue."""
        self.probes: list[Probe] = []
        self._function, self._targets, self._import_uses = function, graph.targets, graph.use_addresses
        self._instructions = instructions_of(function)
        self._index = {each.address: index for index, each in enumerate(self._instructions)}
        self._prologue_end = function.address + displaced
        self._taken: set[int] = set()
        self._labels = {each.displacement for each in self._instructions if each.operation == OP_ADDRESS}
        self._has_table = not function.is_entry or any(
            each.operation == OP_UNKNOWN or (each.flow == FLOW_INDIRECT_JUMP and each.address not in self._import_uses)
            for each in self._instructions
        )
        """The function may have a jump table, so any instruction may be a case of a `switch`."""
        self._safe_bases = (RSP, PROGRAM_COUNTER, *[RBP] * bool(function.traits & HAS_FRAME_POINTER))
        self._trusts_frames = False
        """As a last resort, memory just below any register's address is taken for a local variable. AddressSanitizer
        keeps those in a frame of its own, which gcc's code reaches in that way."""
        self.is_sealed = False
        """Every way out of the function has a probe."""

    def probe_exits(self, is_unhooked: Callable[[int], bool]) -> Exit:
        """A tail call is an exit too if no hook will see it, which `is_unhooked` says of its target."""
        missed = jumps = False
        for index, each in enumerate(self._instructions):
            if each.flow == FLOW_RETURN or (
                each.flow == FLOW_JUMP and each.size >= JUMP_SIZE and is_unhooked(each.target)
            ):
                missed |= not self._probe_exit(index)
            else:
                jumps |= self._jumps_out(each)
        if jumps:
            return Exit.EXIT_MAY_JUMP
        self.is_sealed = not missed
        takes_time = any(each.flow in CALLS or self._jumps_back(each) for each in self._instructions)
        return Exit.EXIT_RETURNS if takes_time or not missed else Exit.EXIT_AT_ONCE

    def probe_return_addresses(self, needs_probe: Callable[[int], bool]) -> None:
        """`needs_probe` is given each call's target, which is 0 for an indirect call."""
        calls = [each.end for each in self._instructions if each.flow in CALLS and needs_probe(each.target)]
        busy_loops = set(self._loops_without(set(calls))) if calls else set()
        unprobed = [address for address in calls if not self._probe_from(address, busy_loops)]
        self._trusts_frames = True
        for address in unprobed:
            self._probe_from(address, busy_loops)

    def _jumps_out(self, each: Instruction) -> bool:
        is_inside = self._function.address <= each.target < self._function.end
        return each.flow == FLOW_INDIRECT_JUMP or (each.flow in _BRANCHES and not is_inside)

    def _jumps_back(self, each: Instruction) -> bool:
        return each.flow in _BRANCHES and self._function.address <= each.target <= each.address

    def _loops_without(self, return_addresses: set[int]) -> Iterator[int]:
        """The addresses in the loops that make none of these calls. A probe there would run on each turn."""
        last_call = -1
        for each in self._instructions:
            if each.end in return_addresses:
                last_call = each.address
            elif self._jumps_back(each) and last_call < each.target:
                yield from range(each.target, each.end)

    def _probe_from(self, address: int, busy_loops: set[int]) -> bool:
        """Probes the first point with room on each path from an address. False if a path enters a busy loop first."""
        waiting, tried, is_done = [address], set[int](), True
        while waiting and len(tried) < _LONGEST_SEARCH:
            address = waiting.pop(0)
            index = self._index.get(address)
            is_done &= address not in busy_loops
            if index is None or address in tried or address in self._taken or address in busy_loops:
                continue
            tried.add(address)
            if not self._probe_return_address(index):
                each = self._instructions[index]
                waiting += [each.end] * (each.flow in (*GOES_ON, *CALLS))
                waiting += [each.target] * (each.flow in _BRANCHES)
        return is_done

    def _probe_return_address(self, first: int) -> bool:
        start = self._instructions[first].address
        for last in range(first, len(self._instructions)):
            each = self._instructions[last]
            if not self._can_move(each) or (last > first and self._is_entered(last)):
                break
            if each.end - start >= JUMP_SIZE:
                return self._add(HookKind.HOOK_AFTER_CALL, first, last)
        return False

    def _probe_exit(self, last: int) -> bool:
        end = self._end_of_padding(self._instructions[last].end)
        for first in range(last, -1, -1):
            each = self._instructions[first]
            if not self._can_move(each) or (first < last and self._is_entered(first + 1)):
                break
            if end - each.address >= JUMP_SIZE:
                return self._add(HookKind.HOOK_EXIT, first, last)
        return False

    def _end_of_padding(self, address: int) -> int:
        """As far as a jump could need."""
        offset = address - self._function.address
        for each in decode(self._function.code(self._function.room - offset, offset), address, JUMP_SIZE):
            is_case = self._has_table and each.address < self._function.end
            if each.operation != OP_FILLER or is_case or each.address in self._targets or each.address in self._labels:
                break
            address = each.end
        return address

    def _is_entered(self, index: int) -> bool:
        """Whether the instruction may be reached otherwise than straight from the one before."""
        address = self._instructions[index].address
        follows = self._instructions[index - 1].flow in GOES_ON
        return self._has_table or not follows or address in self._targets or address in self._labels

    def _can_move(self, each: Instruction) -> bool:
        """An instruction that may fault stays where it is, so that a crash is reported at its true address."""
        if each.address < self._prologue_end or each.address in self._taken or each.address in self._import_uses:
            return False
        if self._targets.any_in(each.address + 1, each.end):
            return False
        is_local = each.base in self._safe_bases or (self._trusts_frames and each.displacement < 0)
        is_near = is_local and each.index == NO_REGISTER
        if each.has_memory and not is_near and each.operation not in (OP_ADDRESS, OP_FILLER):
            return False
        if each.flow == FLOW_RETURN:
            return self._function.code(1, each.address + each.opcode_at - self._function.address) == _RET
        return each.flow in (*GOES_ON, FLOW_JUMP, FLOW_CALL) and each.operation not in (OP_MAY_FAULT, OP_SYSCALL)

    def _add(self, kind: HookKind, first: int, last: int) -> bool:
        is_exit = kind == HookKind.HOOK_EXIT
        start, final = self._instructions[first].address, self._instructions[last]
        function, goes_on = self._function, True
        moved = Moved(displaced=(final.address if is_exit else final.end) - start)
        if not is_exit:
            moved.code += _DROP_RETURN_ADDRESS
        try:
            for each in self._instructions[first : last + (not is_exit)]:
                goes_on = move_instruction(moved, each, function)
        except CannotMove:
            return False
        if goes_on and not is_exit:
            moved.refer(JUMP, final.end)
        before, after = (moved, Moved()) if is_exit else (as_if_called_from(start, Moved()), moved)
        if is_exit and final.target:
            after.refer(JUMP, final.target)
        elif is_exit:
            after.code += _RET
        self.probes.append(Probe(start, function.code(JUMP_SIZE, start - function.address), kind, before, after))
        self._taken.update(range(start, max(final.end, start + JUMP_SIZE)))
        return True


def as_if_called_from(address: int, moved: Moved) -> Moved:
    """Pushes a return address, so that the stack can be unwound from the hook. An unwinder looks at the byte before it.

    push %rax; push %rax; lea ADDRESS+1(%rip), %rax; mov %rax, 8(%rsp); pop %rax
    """
    moved.refer(b"\x50\x50\x48\x8d\x05", address + 1)
    moved.code += b"\x48\x89\x44\x24\x08\x58"
    return moved
