"""Telling whether a function reads its own return address. With a hook it would find that of a stub."""

import re
import struct

from iced_x86 import Code, Decoder, FlowControl, Instruction, Mnemonic, Register

from pex.arch.machine_code import Function
from pex.arch.x86_64.decoding import instructions_of

_FRAME_POINTER = re.compile(rb"(\xf3\x0f\x1e\xfa)?\x55.{0,12}?\x48\x89\xe5", re.DOTALL)
_LOAD_ABOVE_FRAME_POINTER = re.compile(rb"[\x48\x4c]\x8b[\x45\x4d\x55\x5d\x75\x7d]\x08")
_LOAD_FROM_STACK = re.compile(rb"\x8b[%s][\x24\x64\xa4\xe4]" % re.escape(bytes(range(4, 0xC0, 8))))
"""Every form of a load at rsp with no index. Code without these bytes need not be decoded."""
_PROLOGUE_SIZE = 64


def has_frame_pointer(code: bytes) -> bool:
    return bool(_FRAME_POINTER.match(code))


def reads_return_address(function: Function) -> bool:
    """Knows the code that compilers make of __builtin_return_address."""
    code = function.code(function.size)
    if has_frame_pointer(code):
        pattern = _LOAD_ABOVE_FRAME_POINTER
        return bool(pattern.search(code)) and _loads(function, Register.RBP, 8)
    if not _LOAD_FROM_STACK.search(code):
        return False
    depth = 0
    for instruction in Decoder(64, code[:_PROLOGUE_SIZE], ip=function.address):
        if instruction.flow_control != FlowControl.NEXT or instruction.stack_pointer_increment > 0:
            break
        if instruction.code == Code.MOV_R64_RM64 and _is_at(instruction, Register.RSP, depth):
            return True
        depth -= instruction.stack_pointer_increment
        if instruction.op0_register == Register.RSP:
            if instruction.code not in (Code.SUB_RM64_IMM8, Code.SUB_RM64_IMM32):
                return False
            depth += instruction.immediate(1)
    # Later in the function the frame may be deeper, so only one that never grows it again is judged.
    offset = b"\x24" + (bytes([depth]) if depth < 128 else struct.pack("<I", depth % 2**32))
    return depth > 0 and offset in code and _loads(function, Register.RSP, depth)


def _is_at(instruction: Instruction, base: int, offset: int) -> bool:
    is_based = instruction.memory_base == base and instruction.memory_index == Register.NONE
    return is_based and instruction.memory_displacement == offset


def _loads(function: Function, base: int, offset: int) -> bool:
    has_branched = False
    for instruction in instructions_of(function):
        has_branched |= instruction.flow_control != FlowControl.NEXT
        subtracts = instruction.mnemonic == Mnemonic.SUB and instruction.op0_register == Register.RSP
        grows = subtracts or instruction.mnemonic == Mnemonic.PUSH
        if base == Register.RSP and has_branched and grows:
            return False
        if instruction.code == Code.MOV_R64_RM64 and _is_at(instruction, base, offset):
            return True
    return False
