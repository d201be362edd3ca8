"""An object's functions, from its symbols and its unwind table together."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

from pex.symbols.demangle import is_cold_part
from pex.symbols.elf.eh_frame import Stretch, stretches
from pex.symbols.elf.file import Elf, Section
from pex.symbols.elf.symbol_table import FunctionSymbol

_address_of = attrgetter("address")


@dataclass(eq=False, slots=True)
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


def holder_of(address: int, functions: list[Function]) -> Function | None:
    """Among functions in order of address."""
    index = bisect_right(functions, address, key=_address_of) - 1
    return functions[index] if index >= 0 and address < functions[index].end else None


def find_functions(elf: Elf, debug: Elf | None) -> list[Function]:
    symbols = [*elf.functions, *(debug.functions if debug else ())]
    return join_functions(elf, stretches(elf.section(".eh_frame")), symbols)


def join_functions(elf: Elf, described: list[Stretch], symbols: list[FunctionSymbol]) -> list[Function]:
    """In order of address, without overlaps. The linker's stubs and the C runtime's start-up code are left out."""
    sections = [section for section in elf.code if not section.name.startswith((".plt", ".init", ".fini"))]
    starts, ends = [section.address for section in sections], [section.end for section in sections]
    found: dict[int, Function] = {}

    def add(address: int, size: int, is_entry: bool) -> None:
        index = bisect_right(starts, address) - 1
        if index >= 0 and 0 < size <= ends[index] - address:
            found[address] = Function(address, size, sections[index], is_entry)

    for stretch in described:
        add(*stretch)
    for name, address, size, is_local, source in sorted(symbols, key=_preference, reverse=True):
        if address not in found:
            add(address, size, True)
        if function := found.get(address):
            function.symbol, function.is_local, function.source = name, is_local, source

    functions, reached = [], 0
    for address, following in pairwise(sorted({*found, *(symbol.address for symbol in symbols), *ends})):
        if address >= reached and (function := found.get(address)):
            function.is_entry &= address != elf.entry and not is_cold_part(function.symbol)
            function.room, reached = following - address, address + function.size
            functions.append(function)
    return functions


def _preference(symbol: FunctionSymbol) -> tuple[bool, int, int, str]:
    """Of several names for one address, the public and plainest."""
    return symbol.is_local, len(symbol.name) - len(symbol.name.lstrip("_")), len(symbol.name), symbol.name
