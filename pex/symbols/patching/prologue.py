"""Moving a function's first instructions out of the way of a jump."""

from dataclasses import dataclass, field

from iced_x86 import Code, Decoder, FlowControl, Instruction, Mnemonic, Register

from pex.symbols.elf.functions import Function

JUMP_SIZE = 5

FILLERS = (Mnemonic.NOP, Mnemonic.INT3)
_ENDINGS = (FlowControl.RETURN, FlowControl.UNCONDITIONAL_BRANCH, FlowControl.INDIRECT_BRANCH, FlowControl.EXCEPTION)


class CannotMove(Exception):
    """The message says why, for the report."""


@dataclass(slots=True)
class Moved:
    """Code that does what the displaced instructions did, and then goes on in the function."""

    code: bytearray = field(default_factory=bytearray)
    references: list[tuple[int, int, int]] = field(default_factory=list)
    """For each 32-bit displacement: its offset, the offset that it counts from, and the address that it means."""
    import_jump: tuple[int, int] | None = None
    """The offset of a jump's displacement, and the slot of the import whose hook it is to reach."""
    displaced: int = 0
    has_call: bool = False

    def refer(self, before: bytes, target: int, after: bytes = b"") -> None:
        """Adds code that ends with one instruction's displacement, and any immediate that follows it."""
        offset = len(self.code) + len(before)
        self.code += before + bytes(4) + after
        self.references.append((offset, len(self.code), target))


def move_prologue(function: Function, targets: set[int], hooked_slots: set[int]) -> Moved:
    """`targets` are all the addresses that anything branches to."""
    if function.room < JUMP_SIZE:
        raise CannotMove("it is shorter than a jump")
    if not targets.isdisjoint(range(function.address + 1, function.address + JUMP_SIZE)):
        raise CannotMove("a branch lands in its first five bytes")
    code = function.code(min(function.room, 32))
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
        moved.refer(b"\xe9", function.address + moved.displaced)
    return moved


def move_instruction(
    moved: Moved, instruction: Instruction, raw: bytes, decoder: Decoder, hooked_slots: set[int]
) -> bool:
    """Returns whether the next instruction is reached from this one."""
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
        moved.refer(b"\xe9", instruction.near_branch_target)
    elif instruction.code in (Code.CALL_RM64, Code.JMP_RM64) and instruction.ip_rel_memory_address in hooked_slots:
        moved.import_jump = len(moved.code) + 1, instruction.ip_rel_memory_address
        moved.code += b"\xe9" + bytes(4)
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
