"""Decoding x86-64 instructions, for their targets and constants by common/decode.c, and for their text by capstone."""

import re
from collections.abc import Callable, Iterator
from ctypes import c_size_t, c_uint64
from functools import cache
from typing import Any

from pex.abi.instructions import (
    FLOW_CALL,
    FLOW_INDIRECT_CALL,
    FLOW_NEXT,
    NO_REGISTER,
    OP_ADDRESS,
    OP_CONSTANT,
    OP_POP,
    OP_PUSH,
    OP_UNKNOWN,
    PROGRAM_COUNTER,
    Instruction,
)
from pex.abi.libraries import recorder_library
from pex.arch.machine_code import ConstantStore, Function

RAX, RSP, RBP, RDI = 0, 4, 5, 7
CALLS = (FLOW_CALL, FLOW_INDIRECT_CALL)
_LONGEST = 15
_CALL_SIZES = (5, 6)
"""The sizes of a direct call, and of a call through a slot."""
_DECIMAL = re.compile(r"(?<![\w(])\d+\b(?!\))")
_NEGATIVE = re.compile(r"(?<=\$)-\w+")

_Reader = Callable[[int, int], bytes]
"""Gives the code at an address, up to a size."""


def decode(code: bytes, address: int, most: int = 0) -> list[Instruction]:
    """The instructions of `code`, which lies at `address`: all, or the first few."""
    capacity = 1 << ((most or len(code) // 3) - 1).bit_length()  # ctypes keeps a class for each length.
    while True:
        rows = (Instruction * capacity)()
        count = recorder_library().pex_decode(
            code, c_size_t(len(code)), c_uint64(address), rows, c_size_t(most or capacity)
        )
        if most or count < capacity:
            return rows[:count]
        capacity *= 4


def instructions_of(function: Function) -> list[Instruction]:
    return decode(function.code(function.size), function.address)


def disassemble(read: _Reader, address: int) -> tuple[Instruction, str] | None:
    """The instruction at an address, with its text in the syntax of objdump and gdb."""
    code = read(address, _LONGEST)
    each = next(iter(decode(code, address, 1)), None)
    return (each, _text(code[: each.size], each)) if each and each.operation != OP_UNKNOWN else None


def call_before(read: _Reader, return_address: int) -> Instruction | None:
    """The call that returns to an address, if that is a direct call or one through a slot."""
    for size in _CALL_SIZES:
        for each in decode(read(return_address - size, _LONGEST), return_address - size, 1):
            if each.flow in CALLS and each.size == size:
                return each
    return None


def slots_followed(function: Function) -> Iterator[int]:
    """The slots through which a function calls or jumps."""
    return (each.slot for each in instructions_of(function) if each.slot)


def addresses_loaded(function: Function) -> Iterator[tuple[int, int]]:
    """For each instruction that may load a constant address: its own address, and that one."""
    for each in instructions_of(function):
        if each.operation == OP_ADDRESS and each.base == PROGRAM_COUNTER:
            yield each.address, each.displacement
        elif each.operation == OP_CONSTANT and each.width >= (8 if each.has_memory else 4):
            yield each.address, each.immediate % 256**each.width


def calls_and_stores(function: Function) -> Iterator[Instruction | ConstantStore]:
    for each in instructions_of(function):
        if each.operation == OP_CONSTANT and each.width == 4 and each.has_memory:
            yield ConstantStore(each.address, each.immediate % 2**32, each.displacement)
        elif each.flow in CALLS:
            yield each


def _text(code: bytes, each: Instruction) -> str:
    """capstone's text with objdump's spacing, numbers and suffixes, or the bytes of what capstone does not know."""
    found = next(_capstone().disasm(code, each.address, 1), None)
    if found is None or found.size != each.size:
        return ".byte " + ",".join(map(hex, code))
    name, operands = found.insn_name(), found.op_str.replace(", ", ",").replace(" {", "{")
    operands = _DECIMAL.sub(lambda number: hex(int(number[0])), operands)
    operands = _NEGATIVE.sub(lambda number: hex(int(number[0], 16) % 256**each.width), operands)
    has_register = min(each.first, each.second) != NO_REGISTER
    is_sized = has_register or each.flow != FLOW_NEXT or each.operation in (OP_PUSH, OP_POP)
    mnemonic = re.sub(rf"\b{name}[bwlq]$", name, found.mnemonic) if is_sized else found.mnemonic
    return f"{mnemonic} {operands}".rstrip()


@cache
def _capstone() -> Any:
    import capstone  # Only a profile of native code waits for it.

    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    disassembler.syntax = capstone.CS_OPT_SYNTAX_ATT
    return disassembler
