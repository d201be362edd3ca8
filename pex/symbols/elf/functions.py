"""An object's functions, from its symbols and its FDEs together."""

from bisect import bisect_right
from collections import Counter
from itertools import pairwise

from pex.arch.machine_code import Function
from pex.symbols.demangle import is_cold_part
from pex.symbols.elf.eh_frame import Fde, read_fdes
from pex.symbols.elf.file import Elf
from pex.symbols.elf.symbol_table import FunctionSymbol


def find_functions(elf: Elf, debug: Elf | None) -> list[Function]:
    symbols = [*elf.functions, *(debug.functions if debug else ())]
    return join_functions(elf, read_fdes(elf.section(".eh_frame")), symbols)


def join_functions(elf: Elf, fdes: list[Fde], symbols: list[FunctionSymbol]) -> list[Function]:
    """The functions in order of address, without overlaps, PLT stubs, or the C runtime's start-up code."""
    sections = [section for section in elf.code if not section.name.startswith((".plt", ".init", ".fini"))]
    starts, ends = [section.address for section in sections], [section.end for section in sections]
    found: dict[int, Function] = {}

    def add(address: int, size: int, is_entry: bool) -> None:
        index = bisect_right(starts, address) - 1
        if index >= 0 and 0 < size <= ends[index] - address:
            found[address] = Function(address, size, sections[index], is_entry)

    for fde in fdes:
        add(*fde)
    counts = Counter(symbol.address for symbol in symbols)
    aliases = sorted((symbol for symbol in symbols if counts[symbol.address] > 1), key=_preference, reverse=True)
    others = [symbol for symbol in symbols if counts[symbol.address] == 1]
    for name, address, size, is_local, source in others + aliases:
        if address not in found:
            add(address, size, True)
        if function := found.get(address):
            function.symbol, function.is_local, function.source = name, is_local, source

    functions, reached = [], 0
    for address, following in pairwise(sorted({*found, *counts, *ends})):
        if address >= reached and (function := found.get(address)):
            function.is_entry &= address != elf.entry and not is_cold_part(function.symbol)
            function.room, reached = following - address, address + function.size
            functions.append(function)
    return functions


def _preference(symbol: FunctionSymbol) -> tuple[bool, int, int, str]:
    """Sorts first the public and plainest of several names for one address."""
    return symbol.is_local, len(symbol.name) - len(symbol.name.lstrip("_")), len(symbol.name), symbol.name
