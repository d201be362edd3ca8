"""Seeing functions return while their return addresses stay true, for a job that reads its own stack.

A probe is a jump that takes the place of a few instructions: those before a `ret`, or those that follow a call. Either
kind is enough to close a frame, so one makes up for the other where there is no room.
"""

from collections.abc import Callable, Collection, Iterator

from iced_x86 import Code, Decoder, FlowControl, Instruction, Mnemonic, OpKind, Register

from pex.abi.plan import Exit, HookKind
from pex.arch.machine_code import BranchGraph, Function
from pex.arch.patches import CannotMove, Moved, Probe
from pex.arch.x86_64.machine import JUMP_SIZE
from pex.arch.x86_64.patching.jumps import JUMP
from pex.arch.x86_64.patching.prologue import FILLERS, move_instruction
from pex.arch.x86_64.patching.return_address import has_frame_pointer

_LONGEST_SEARCH = 32
"""How many instructions after a call are tried for its probe."""
_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
_BRANCHES = (FlowControl.CONDITIONAL_BRANCH, FlowControl.UNCONDITIONAL_BRANCH)
_GOES_ON = (FlowControl.NEXT, FlowControl.CONDITIONAL_BRANCH)
_MAY_TRAP = (Mnemonic.DIV, Mnemonic.IDIV, Mnemonic.SYSCALL)
_DROP_RETURN_ADDRESS = b"\x48\x8d\x64\x24\x08"
"""lea 8(%rsp), %rsp"""


class ProbePlanner:
    """Places the probes of one function: first `probe_exits`, if it is hooked, and then `probe_return_addresses`."""

    def __init__(self, function: Function, graph: BranchGraph, import_uses: Collection[int], displaced: int) -> None:
        """`import_uses` are the addresses of those instructions, and `displaced` is the size of the moved prologue."""
        self.probes: list[Probe] = []
        self._function, self._targets, self._import_uses = function, graph.targets, import_uses
        self._code = function.code(function.room)
        self._instructions = list(Decoder(64, self._code[: function.size], ip=function.address))
        self._index = {each.ip: index for index, each in enumerate(self._instructions)}
        self._prologue_end = function.address + displaced
        self._taken: set[int] = set()
        self._labels = {each.ip_rel_memory_address for each in self._instructions if each.mnemonic == Mnemonic.LEA}
        self._has_table = not function.is_entry or any(
            each.is_invalid or (each.flow_control == FlowControl.INDIRECT_BRANCH and each.ip not in import_uses)
            for each in self._instructions
        )
        """The function may have a jump table, so any instruction may be a case of a `switch`."""
        self._safe_bases = (Register.RSP, Register.RIP, *[Register.RBP] * has_frame_pointer(self._code))
        self._trusts_frames = False
        """As a last resort, memory just below any register's address is taken for a local variable. AddressSanitizer
        keeps those in a frame of its own, which gcc's code reaches in that way."""
        self.is_sealed = False
        """Every way out of the function has a probe."""

    def probe_exits(self, is_unhooked: Callable[[int], bool]) -> Exit:
        """A tail call is an exit too if no hook will see it, which `is_unhooked` says of its target."""
        missed = jumps = False
        for index, each in enumerate(self._instructions):
            if each.flow_control == FlowControl.RETURN or (each.is_jmp_near and is_unhooked(each.near_branch_target)):
                missed |= not self._probe_exit(index)
            else:
                jumps |= self._jumps_out(each)
        if jumps:
            return Exit.EXIT_MAY_JUMP
        self.is_sealed = not missed
        takes_time = any(each.flow_control in _CALLS or self._jumps_back(each) for each in self._instructions)
        return Exit.EXIT_RETURNS if takes_time or not missed else Exit.EXIT_AT_ONCE

    def probe_return_addresses(self, needs_probe: Callable[[int], bool]) -> None:
        """`needs_probe` is given each call's target, which is 0 for an indirect call."""
        calls = [
            each.next_ip
            for each in self._instructions
            if each.flow_control in _CALLS and needs_probe(each.near_branch_target)
        ]
        busy_loops = set(self._loops_without(set(calls))) if calls else set()
        unprobed = [address for address in calls if not self._probe_from(address, busy_loops)]
        self._trusts_frames = True
        for address in unprobed:
            self._probe_from(address, busy_loops)

    def _jumps_out(self, each: Instruction) -> bool:
        is_inside = self._function.address <= each.near_branch_target < self._function.end
        return each.flow_control == FlowControl.INDIRECT_BRANCH or (each.flow_control in _BRANCHES and not is_inside)

    def _jumps_back(self, each: Instruction) -> bool:
        return each.flow_control in _BRANCHES and self._function.address <= each.near_branch_target <= each.ip

    def _loops_without(self, return_addresses: set[int]) -> Iterator[int]:
        """The addresses in the loops that make none of these calls. A probe there would run on each turn."""
        last_call = -1
        for each in self._instructions:
            if each.next_ip in return_addresses:
                last_call = each.ip
            elif self._jumps_back(each) and last_call < each.near_branch_target:
                yield from range(each.near_branch_target, each.next_ip)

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
                waiting += [each.next_ip] * (each.flow_control in (*_GOES_ON, *_CALLS))
                waiting += [each.near_branch_target] * (each.flow_control in _BRANCHES)
        return is_done

    def _probe_return_address(self, first: int) -> bool:
        start = self._instructions[first].ip
        for last in range(first, len(self._instructions)):
            each = self._instructions[last]
            if not self._can_move(each) or (last > first and self._is_entered(last)):
                break
            if each.next_ip - start >= JUMP_SIZE:
                return self._add(HookKind.HOOK_AFTER_CALL, first, last)
        return False

    def _probe_exit(self, last: int) -> bool:
        end = self._end_of_padding(self._instructions[last].next_ip)
        for first in range(last, -1, -1):
            each = self._instructions[first]
            if not self._can_move(each) or (first < last and self._is_entered(first + 1)):
                break
            if end - each.ip >= JUMP_SIZE:
                return self._add(HookKind.HOOK_EXIT, first, last)
        return False

    def _end_of_padding(self, address: int) -> int:
        for each in Decoder(64, self._code[address - self._function.address :], ip=address):
            is_case = self._has_table and each.ip < self._function.end
            if each.mnemonic not in FILLERS or is_case or each.ip in self._targets or each.ip in self._labels:
                break
            address = each.next_ip
        return address

    def _is_entered(self, index: int) -> bool:
        """Whether the instruction may be reached otherwise than straight from the one before."""
        address = self._instructions[index].ip
        follows = self._instructions[index - 1].flow_control in _GOES_ON
        return self._has_table or not follows or address in self._targets or address in self._labels

    def _can_move(self, each: Instruction) -> bool:
        """An instruction that may fault stays where it is, so that a crash is reported at its true address."""
        if each.ip < self._prologue_end or each.ip in self._taken or each.ip in self._import_uses:
            return False
        if any(address in self._targets for address in range(each.ip + 1, each.next_ip)):
            return False
        uses_memory = any(each.op_kind(operand) == OpKind.MEMORY for operand in range(each.op_count))
        is_local = each.memory_base in self._safe_bases or (self._trusts_frames and each.memory_displacement >> 63)
        is_near = is_local and each.memory_index == Register.NONE
        if uses_memory and not is_near and each.mnemonic not in (Mnemonic.LEA, Mnemonic.NOP):
            return False
        is_plain = each.flow_control in (*_GOES_ON, *_BRANCHES, FlowControl.CALL) or each.code == Code.RETNQ
        return is_plain and not each.is_string_instruction and each.mnemonic not in _MAY_TRAP

    def _add(self, kind: HookKind, first: int, last: int) -> bool:
        is_exit = kind == HookKind.HOOK_EXIT
        start, final = self._instructions[first].ip, self._instructions[last]
        offset = start - self._function.address
        code = self._code[offset : offset + (final.ip if is_exit else final.next_ip) - start]
        decoder, moved, goes_on = Decoder(64, code, ip=start), Moved(displaced=len(code)), True
        if not is_exit:
            moved.code += _DROP_RETURN_ADDRESS
        try:
            for each in decoder:
                goes_on = move_instruction(moved, each, code[each.ip - start : each.next_ip - start], decoder, set())
        except CannotMove:
            return False
        if goes_on and not is_exit:
            moved.refer(JUMP, final.next_ip)
        before, after = (moved, Moved()) if is_exit else (as_if_called_from(start, Moved()), moved)
        if is_exit:
            move_instruction(after, final, b"\xc3", decoder, set())
        self.probes.append(Probe(start, self._code[offset : offset + JUMP_SIZE], kind, before, after))
        self._taken.update(range(start, max(final.next_ip, start + JUMP_SIZE)))
        return True


def as_if_called_from(address: int, moved: Moved) -> Moved:
    """Pushes a return address, so that the stack can be unwound from the hook. An unwinder looks at the byte before it.

    push %rax; push %rax; lea ADDRESS+1(%rip), %rax; mov %rax, 8(%rsp); pop %rax
    """
    moved.refer(b"\x50\x50\x48\x8d\x05", address + 1)
    moved.code += b"\x48\x89\x44\x24\x08\x58"
    return moved
