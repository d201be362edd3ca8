"""The stubs of the procedure linkage table (PLT), and the imports that calls lead to."""

from pex.abi.instructions import Instruction
from pex.arch.current import decoding, elf_abi
from pex.arch.machine_code import Function
from pex.symbols.elf.file import Elf


def stub_at(elf: Elf, address: int) -> Function | None:
    """A stub has the symbol of the function that it leads to, or an empty one."""
    for section in elf.code:
        if section.address <= address < section.end and section.name.startswith((".plt", ".iplt")):
            size = elf_abi.plt_stub_size(section, elf.is_static)
            stub = Function(address - (address - section.address) % size, size, section)
            stub.symbol = next(filter(None, map(elf.slot_symbol, decoding.slots_followed(stub))), "")
            return stub
    return None


def import_called(elf: Elf, call: Instruction) -> str:
    """Empty for a call of one of the object's own functions."""
    stub = stub_at(elf, call.target)
    return stub.symbol if stub else elf.slot_symbol(call.slot)
