"""Single instructions: their text, and the stubs of the procedure linkage table."""

from collections.abc import Callable
from functools import cache

from iced_x86 import Code, Decoder, Formatter, FormatterSyntax, Instruction, Mnemonic

from pex.symbols.demangle import demangled
from pex.symbols.elf.file import Elf
from pex.symbols.elf.functions import Function

RETURN_FROM_SIGNAL = bytes.fromhex("48c7c00f0000000f05")
"""mov $15,%rax; syscall. Debuggers and unwinders know a signal frame by these very bytes."""
_LONGEST = 15
_CALL_SIZES = (5, 6)
"""A direct one, and one through a slot."""
_STUB_SIZE, _SHORT_STUB_SIZE = 16, 8
_END_BRANCH = b"\xf3\x0f\x1e\xfa"


def decode(elf: Elf, address: int) -> Instruction | None:
    instruction = Decoder(64, elf.bytes_at(address, _LONGEST), ip=address).decode()
    return None if instruction.is_invalid else instruction


def disassembled(instruction: Instruction, elf: Elf, name_at: Callable[[int], str]) -> str:
    """In the syntax that objdump and gdb use. `name_at` names the target of a branch, or gives nothing."""
    text = _formatter().format(instruction)
    if instruction.near_branch_target:
        target = name_at(instruction.near_branch_target)
    else:
        target = demangled(_slot_jumped_through(instruction, elf))
    return f"{text} <{target}>" if target else text


def stub_at(elf: Elf, address: int) -> Function | None:
    """Its symbol is that of the function which it leads to, or empty."""
    for section in elf.code:
        if section.name.startswith((".plt", ".iplt")) and section.address <= address < section.end:
            is_short = (section.name == ".plt.got" or elf.is_static) and not section.data.startswith(_END_BRANCH)
            size = _SHORT_STUB_SIZE if is_short and section.name != ".iplt" else _STUB_SIZE
            stub = Function(address - (address - section.address) % size, size, section)
            symbols = (_slot_jumped_through(one, elf) for one in Decoder(64, stub.code(size), ip=stub.address))
            stub.symbol = next(filter(None, symbols), "")
            return stub
    return None


def import_called(elf: Elf, instruction: Instruction) -> str:
    """Empty if it calls one of the object's own functions."""
    stub = stub_at(elf, instruction.near_branch_target)
    return stub.symbol if stub else _slot_jumped_through(instruction, elf)


def import_called_at(elf: Elf, last_byte: int) -> str:
    """For the call that ends there."""
    for size in _CALL_SIZES:
        instruction = decode(elf, last_byte + 1 - size)
        if instruction and instruction.mnemonic == Mnemonic.CALL and instruction.len == size:
            return import_called(elf, instruction)
    return ""


def _slot_jumped_through(instruction: Instruction, elf: Elf) -> str:
    is_through_slot = instruction.code in (Code.JMP_RM64, Code.CALL_RM64) and instruction.is_ip_rel_memory_operand
    return elf.slot_symbol(instruction.ip_rel_memory_address) if is_through_slot else ""


@cache
def _formatter() -> Formatter:
    formatter = Formatter(FormatterSyntax.GAS)
    formatter.uppercase_hex = formatter.branch_leading_zeros = formatter.small_hex_numbers_in_decimal = False
    formatter.rip_relative_addresses = True
    return formatter
