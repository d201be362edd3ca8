"""An object's functions, from its symbols and its unwind table together."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass

from pex.symbols.demangle import is_cold_part, original
from pex.symbols.elf import Elf, Section
from pex.symbols.frames import Stretch, stretches
from pex.symbols.symbol_table import FunctionSymbol

_FEW_NAMES = 300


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


def find_functions(elf: Elf, debug: Elf | None, around: Collection[int] | None = None) -> list[Function]:
    """In order of address, without overlaps. The linker's stubs and the C runtime's start-up code are left out.

    With `around`, all but those that hold these addresses, and their parts and copies, may be left out too.
    """
    described = stretches(elf.section(".eh_frame"))
    few = None if around is None else _few(elf, debug, described, sorted(around))
    described, symbols = few or (described, [*elf.functions, *(debug.functions if debug else ())])
    sections = [section for section in elf.code if not section.name.startswith((".plt", ".init", ".fini"))]
    starts = [section.address for section in sections]

    def section_of(address: int, size: int) -> Section | None:
        index = bisect_right(starts, address) - 1
        return sections[index] if index >= 0 and 0 < size <= sections[index].end - address else None

    found = {
        stretch.address: Function(stretch.address, stretch.size, section, stretch.is_entry)
        for stretch in described
        if (section := section_of(stretch.address, stretch.size))
    }
    symbols.sort(key=_preference, reverse=True)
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


def _few(
    elf: Elf, debug: Elf | None, described: list[Stretch], addresses: list[int]
) -> tuple[list[Stretch], list[FunctionSymbol]] | None:
    """None if searching for each name would take longer than reading them all."""
    tables = [*elf.symbol_tables, *(debug.symbol_tables if debug else ())]
    starts = {
        stretch.address
        for stretch in described
        if bisect_left(addresses, stretch.address) < bisect_left(addresses, stretch.address + stretch.size)
    }
    starts.update(*(table.starts_before(addresses) for table in tables))
    names = {original(symbol.name) for table in tables for symbol in table.functions(starts)}
    if len(names) > _FEW_NAMES:
        return None
    starts.update(*(table.starts_named(names) for table in tables))
    symbols = [symbol for table in tables for symbol in table.functions(starts)]
    return [stretch for stretch in described if stretch.address in starts], symbols


def _preference(symbol: FunctionSymbol) -> tuple[bool, int, int, str]:
    """Of several names for one address, the public and plainest."""
    return symbol.is_local, len(symbol.name) - len(symbol.name.lstrip("_")), len(symbol.name), symbol.name
