"""Moving a function's first instructions out of the way of a jump."""

from functools import lru_cache

from iced_x86 import Code, Decoder, FlowControl, Instruction, Mnemonic, Register

from pex.arch.machine_code import Function
from pex.arch.patches import CannotMove, Moved
from pex.arch.x86_64.machine import JUMP_SIZE
from pex.arch.x86_64.patching.jumps import JUMP

FILLERS = (Mnemonic.NOP, Mnemonic.INT3)
_ENDINGS = (FlowControl.RETURN, FlowControl.UNCONDITIONAL_BRANCH, FlowControl.INDIRECT_BRANCH, FlowControl.EXCEPTION)


def move_prologue(function: Function, targets: set[int], hooked_slots: set[int]) -> Moved:
    """`targets` are all the addresses that anything branches to."""
    if function.room < JUMP_SIZE:
        raise CannotMove("it is shorter than a jump")
    if not targets.isdisjoint(range(function.address + 1, function.address + JUMP_SIZE)):
        raise CannotMove("a branch lands in its first five bytes")
    code = function.code(min(function.room, 32))
    if 0 < (size := _copyable_size(code[:8])) <= function.size:
        return Moved(bytearray(code[:size]), [], None, size).refer(JUMP, function.address + size)
    decoder, moved, goes_on = Decoder(64, code, ip=function.address), Moved(), True
    while moved.displaced < JUMP_SIZE:
        instruction, start = decoder.decode(), moved.displaced
        is_padding = start >= function.size or not goes_on
        if instruction.is_invalid or (is_padding and (goes_on or instruction.mnemonic not in FILLERS)):
            raise CannotMove("it is shorter than a jump" if is_padding else "its first instructions are unknown")
        moved.displaced += instruction.len
        if not is_padding:
            goes_on = move_instruction(moved, instruction, code[start : moved.displaced], decoder, hooked_slots)
    if goes_on:
        moved.refer(JUMP, function.address + moved.displaced)
    return moved


@lru_cache(4096)
def _copyable_size(code: bytes) -> int:
    """The size of the instructions that a jump displaces, if they run unchanged at any address, or else 0.

    Most functions begin in one of a few such ways, so each way is decoded once.
    """
    for each in Decoder(64, code):
        if each.flow_control != FlowControl.NEXT or each.is_ip_rel_memory_operand:
            break
        if each.next_ip >= JUMP_SIZE:
            return each.next_ip
    return 0


def move_instruction(
    moved: Moved, instruction: Instruction, raw: bytes, decoder: Decoder, hooked_slots: set[int]
) -> bool:
    """Appends one instruction to `moved`. Returns whether the next instruction is reached from this one."""
    flow = instruction.flow_control
    if flow == FlowControl.NEXT and not instruction.is_ip_rel_memory_operand:
        moved.code += raw
        return True
    is_call = flow in (FlowControl.CALL, FlowControl.INDIRECT_CALL)
    if is_call:
        if moved.displaced < JUMP_SIZE or instruction.memory_base == Register.RSP:
            raise CannotMove("it makes a call in its first five bytes")
        # The callee has to return into the function itself, or no exception could pass. A true call keeps the
        # processor's own stack of returns in step, so that only this one is mispredicted:
        # call 1f; int3; 1: push %rax; lea RETURN(%rip), %rax; mov %rax, 8(%rsp); pop %rax; and then a jump.
        moved.has_call = True
        moved.refer(b"\xe8\x01\x00\x00\x00\xcc\x50\x48\x8d\x05", instruction.next_ip)
        moved.code += b"\x48\x89\x44\x24\x08\x58"

    if instruction.is_jcc_short_or_near:
        condition = (raw[-2] if instruction.is_jcc_short else raw[-5]) & 0x0F
        moved.refer(bytes([0x0F, 0x80 | condition]), instruction.near_branch_target)
    elif instruction.is_jmp_short_or_near or instruction.is_call_near:
        moved.refer(JUMP, instruction.near_branch_target)
    elif instruction.code in (Code.CALL_RM64, Code.JMP_RM64) and instruction.ip_rel_memory_address in hooked_slots:
        moved.import_jump = len(moved.code) + 1, instruction.ip_rel_memory_address
        moved.code += JUMP + bytes(4)
    elif flow in (FlowControl.NEXT, *_ENDINGS) or instruction.code == Code.CALL_RM64:
        if is_call:
            raw = _as_jump(raw)
        if instruction.is_ip_rel_memory_operand:
            at = decoder.get_constant_offsets(instruction).displacement_offset
            moved.refer(raw[:at], instruction.ip_rel_memory_address, raw[at + 4 :])
        else:
            moved.code += raw
    else:
        raise CannotMove("its first instructions cannot be moved")
    return not is_call and flow not in _ENDINGS


def _as_jump(call: bytes) -> bytes:
    """An indirect call and an indirect jump differ in three bits of the byte after the opcode."""
    at = call.index(0xFF) + 1
    return call[:at] + bytes([call[at] & 0xC7 | 0x20]) + call[at + 1 :]
