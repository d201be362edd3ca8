"""Decoding x86-64 instructions, for their text, their targets and their constants."""

from collections.abc import Callable, Iterator
from functools import cache

import iced_x86
from iced_x86 import Code, Decoder, Formatter, FormatterSyntax, Mnemonic, OpKind

from pex.arch.machine_code import ConstantStore, Function, Instruction

_LONGEST = 15
_CALL_SIZES = (5, 6)
"""The sizes of a direct call, and of a call through a slot."""

_Reader = Callable[[int, int], bytes]
"""Gives the code at an address, up to a size."""


def disassemble(read: _Reader, address: int) -> tuple[Instruction, str] | None:
    """The instruction at an address, with its text in the syntax of objdump and gdb."""
    each = Decoder(64, read(address, _LONGEST), ip=address).decode()
    return None if each.is_invalid else (_instruction(each), _formatter().format(each))


def call_before(read: _Reader, return_address: int) -> Instruction | None:
    """The call that returns to an address, if that is a direct call or one through a slot."""
    for size in _CALL_SIZES:
        each = Decoder(64, read(return_address - size, _LONGEST), ip=return_address - size).decode()
        if each.mnemonic == Mnemonic.CALL and each.len == size:
            return _instruction(each)
    return None


def slots_followed(function: Function) -> Iterator[int]:
    """The slots through which a function calls or jumps."""
    return filter(None, map(_slot, instructions_of(function)))


def addresses_loaded(function: Function) -> Iterator[tuple[int, int]]:
    """For each instruction that may load a constant address: its own address, and that one."""
    for each in instructions_of(function):
        if each.mnemonic == Mnemonic.LEA and each.is_ip_rel_memory_operand:
            yield each.ip, each.ip_rel_memory_address
        elif each.code in (Code.MOV_R32_IMM32, Code.MOV_RM64_IMM32):
            yield each.ip, each.immediate(1)


def calls_and_stores(function: Function) -> Iterator[Instruction | ConstantStore]:
    for each in instructions_of(function):
        if each.code == Code.MOV_RM32_IMM32 and each.op0_kind == OpKind.MEMORY:
            yield ConstantStore(each.ip, each.immediate32, each.memory_displacement)
        elif each.mnemonic == Mnemonic.CALL:
            yield _instruction(each)


def instructions_of(function: Function) -> Decoder:
    """For this architecture's own modules, since it gives the library's instructions."""
    return Decoder(64, function.code(function.size), ip=function.address)


def _instruction(each: iced_x86.Instruction) -> Instruction:
    return Instruction(each.ip, each.len, each.near_branch_target, _slot(each))


def _slot(each: iced_x86.Instruction) -> int:
    is_through_slot = each.code in (Code.JMP_RM64, Code.CALL_RM64) and each.is_ip_rel_memory_operand
    return each.ip_rel_memory_address if is_through_slot else 0


@cache
def _formatter() -> Formatter:
    formatter = Formatter(FormatterSyntax.GAS)
    formatter.uppercase_hex = formatter.branch_leading_zeros = formatter.small_hex_numbers_in_decimal = False
    formatter.rip_relative_addresses = True
    return formatter
