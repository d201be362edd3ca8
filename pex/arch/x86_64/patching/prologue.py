"""Moving a function's first instructions out of the way of a jump."""

from collections.abc import Container

from pex.abi.instructions import (
    FLOW_BRANCH,
    FLOW_INTERRUPT,
    FLOW_NEXT,
    HAS_EARLY_TARGET,
    OP_FILLER,
    OP_IMMOVABLE,
    OP_SYSCALL,
    OP_UNKNOWN,
    PROGRAM_COUNTER,
    Instruction,
)
from pex.arch.machine_code import Function
from pex.arch.patches import CannotMove, Moved
from pex.arch.x86_64.decoding import CALLS, RSP, decode
from pex.arch.x86_64.machine import JUMP_SIZE
from pex.arch.x86_64.patching.jumps import JUMP

GOES_ON = (FLOW_NEXT, FLOW_BRANCH)


def move_prologue(function: Function, hooked_slots: Container[int]) -> Moved:
    if function.room < JUMP_SIZE:
        raise CannotMove("it is shorter than a jump")
    if function.traits & HAS_EARLY_TARGET:
        raise CannotMove("a branch lands in its first five bytes")
    moved, goes_on = Moved(), True
    for instruction in decode(function.code(min(function.room, 32)), function.address, JUMP_SIZE):
        is_padding = moved.displaced >= function.size or not goes_on
        if instruction.operation == OP_UNKNOWN or (is_padding and (goes_on or instruction.operation != OP_FILLER)):
            raise CannotMove("it is shorter than a jump" if is_padding else "its first instructions are unknown")
        moved.displaced += instruction.size
        if not is_padding:
            goes_on = move_instruction(moved, instruction, function, hooked_slots)
        if moved.displaced >= JUMP_SIZE:
            break
    return moved.refer(JUMP, function.address + moved.displaced) if goes_on else moved


def move_instruction(
    moved: Moved, instruction: Instruction, function: Function, hooked_slots: Container[int] = ()
) -> bool:
    """Appends one of a function's instructions to `moved`. Returns whether the next one is reached from it."""
    flow, raw = instruction.flow, function.code(instruction.size, instruction.address - function.address)
    if flow in CALLS:
        if moved.displaced < JUMP_SIZE or instruction.base == RSP:
            raise CannotMove("it makes a call in its first five bytes")
        # The callee has to return into the function itself, or no exception could pass. A true call keeps the
        # processor's own stack of returns in step, so that only this one is mispredicted:
        # call 1f; int3; 1: push %rax; lea RETURN(%rip), %rax; mov %rax, 8(%rsp); pop %rax; and then a jump.
        moved.has_call = True
        moved.refer(b"\xe8\x01\x00\x00\x00\xcc\x50\x48\x8d\x05", instruction.end)
        moved.code += b"\x48\x89\x44\x24\x08\x58"

    at = instruction.opcode_at
    if flow == FLOW_INTERRUPT or instruction.operation in (OP_IMMOVABLE, OP_SYSCALL):
        raise CannotMove("its first instructions cannot be moved")
    if instruction.target:
        moved.refer(bytes([0x0F, 0x80 | raw[at] & 0x0F]) if flow == FLOW_BRANCH else JUMP, instruction.target)
    elif instruction.slot in hooked_slots:
        moved.import_jump = len(moved.code) + 1, instruction.slot
        moved.code += JUMP + bytes(4)
    else:
        if flow in CALLS:  # An indirect call and an indirect jump differ in three bits of the byte after the opcode.
            raw = raw[: at + 1] + bytes([raw[at + 1] & 0xC7 | 0x20]) + raw[at + 2 :]
        if instruction.base == PROGRAM_COUNTER:
            at = instruction.displacement_at
            moved.refer(raw[:at], instruction.displacement, raw[at + 4 :])
        else:
            moved.code += raw
    return flow in GOES_ON
