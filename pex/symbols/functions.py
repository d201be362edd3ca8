"""An object's functions, from its symbols and its unwind table together."""

from bisect import bisect_right
from dataclasses import dataclass

from pex.symbols.demangle import is_cold_part
from pex.symbols.elf import Elf, FunctionSymbol, Section
from pex.symbols.frames import stretches


@dataclass(eq=False)
class Function:
    address: int
    size: int
    section: Section
    is_entry: bool = True
    """False for a part that its function jumps to. Its time is its function's."""
    symbol: str = ""
    is_local: bool = True
    source: str = ""
    room: int = 0
    """The bytes up to whatever comes next, with any padding."""

    @property
    def end(self) -> int:
        return self.address + self.size

    def code(self, size: int) -> bytes:
        start = self.address - self.section.address
        return self.section.data[start : start + size]


def find_functions(elf: Elf, debug: Elf | None) -> list[Function]:
    """In order of address, without overlaps. The linker's stubs and the C runtime's start-up code are left out."""
    sections = [section for section in elf.code if not section.name.startswith((".plt", ".init", ".fini"))]
    starts = [section.address for section in sections]

    def section_of(address: int, size: int) -> Section | None:
        index = bisect_right(starts, address) - 1
        return sections[index] if index >= 0 and 0 < size <= sections[index].end - address else None

    found = {
        stretch.address: Function(stretch.address, stretch.size, section, stretch.is_entry)
        for stretch in stretches(elf.section(".eh_frame"))
        if (section := section_of(stretch.address, stretch.size))
    }
    symbols = sorted([*elf.functions, *(debug.functions if debug else ())], key=_preference, reverse=True)
    for symbol in symbols:
        if symbol.address not in found and (section := section_of(symbol.address, symbol.size)):
            found[symbol.address] = Function(symbol.address, symbol.size, section)
        if function := found.get(symbol.address):
            function.symbol, function.is_local, function.source = symbol.name, symbol.is_local, symbol.source

    functions: list[Function] = []
    for function in (found[address] for address in sorted(found)):
        if not functions or function.address >= functions[-1].end:
            function.is_entry &= function.address != elf.entry and not is_cold_part(function.symbol)
            functions.append(function)
    boundaries = sorted({*found, *(symbol.address for symbol in symbols), *(section.end for section in sections)})
    for function in functions:
        function.room = boundaries[bisect_right(boundaries, function.address)] - function.address
    return functions


def _preference(symbol: FunctionSymbol) -> tuple[bool, int, int, str]:
    """Of several names for one address, the public and plainest."""
    return symbol.is_local, len(symbol.name) - len(symbol.name.lstrip("_")), len(symbol.name), symbol.name
