"""Finding a few functions in large symbol tables, by their columns.

A plan reads every name, and has no use for this: a job would wait longer for numpy's import than for its symbols.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from pex.arch.machine_code import Function
from pex.symbols.demangle import original
from pex.symbols.elf.eh_frame import read_fdes
from pex.symbols.elf.file import Elf
from pex.symbols.elf.functions import join_functions
from pex.symbols.elf.symbol_table import FUNCTION, INDIRECT, NO_TYPE, FunctionSymbol, SymbolTable

_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<u8"), ("size", "<u8")]
)
_FEW_NAMES = 300


def _is_among(values: NDArray[np.uint64], wanted: Iterable[int]) -> NDArray[np.bool_]:
    """`np.isin` takes longer to import what it needs than a library takes to search."""
    ordered = np.array(sorted(value for value in wanted if value >= 0), np.uint64)
    return np.searchsorted(ordered, values, "left") < np.searchsorted(ordered, values, "right")


class SymbolSearch:
    def __init__(self, table: SymbolTable) -> None:
        self._table, self._names = table, table.names
        self._rows, self._kinds = np.frombuffer(table.rows, _SYMBOL), np.frombuffer(table.kinds, np.uint8)
        self._functions = np.flatnonzero(
            (self._kinds == FUNCTION) & (self._rows["section"] != 0) & (self._rows["value"] != 0)
        )
        self._starts = self._rows["value"][self._functions]

    def functions(self, starts: Collection[int]) -> list[FunctionSymbol]:
        """The functions that begin at these addresses."""
        return self._table.functions(self._functions[_is_among(self._starts, starts)].tolist())

    def starts_before(self, addresses: list[int]) -> list[int]:
        """The nearest start of a function at or below each address that has one."""
        starts = np.sort(self._starts)
        after = np.searchsorted(starts, np.array(addresses, np.uint64), "right")
        return list(starts[after[after > 0] - 1].tolist())

    def label_before(self, address: int) -> FunctionSymbol | None:
        """The nearest function or plain label at or below the address. Assembler leaves some without a type or size."""
        values = self._rows["value"]
        is_code = (self._kinds == NO_TYPE) | (self._kinds == FUNCTION)
        rows = np.flatnonzero(is_code & (values <= address) & (values != 0) & (self._rows["name"] != 0))
        if not len(rows):
            return None
        start = values[rows].max()
        [function, *_] = [*sorted(self.functions([int(start)]), key=lambda one: (len(one.name), one.name)), None]
        return function or FunctionSymbol(
            self._table.name(int(rows[values[rows] == start][0])), int(start), 0, True, ""
        )

    def definitions(self, name: str) -> list[tuple[int, int]]:
        """The address and size of each version of a function. An IFUNC has its resolver's, and no size."""
        wanted, offsets, at = name.encode("utf-8", "surrogateescape") + b"\0", [], -1
        while (at := self._names.find(wanted, at + 1)) >= 0:
            offsets.append(at)
        is_code = (self._kinds == FUNCTION) | (self._kinds == INDIRECT)
        rows = self._rows[is_code & (self._rows["section"] != 0) & _is_among(self._rows["name"], offsets)].tolist()
        return [(value, size * (info & 15 == FUNCTION)) for _, info, _, _, value, size in rows]

    def starts_named(self, names: Iterable[str]) -> list[int]:
        """The addresses of the functions that have one of these names, with or without a suffix."""
        offsets = []
        for name in (name.encode("utf-8", "surrogateescape") for name in names if name):
            at = -1
            while (at := self._names.find(name, at + 1)) >= 0:
                if self._names[at + len(name) : at + len(name) + 1] in b"\0.@":
                    offsets.append(at)
        return list(self._starts[_is_among(self._rows["name"][self._functions], offsets)].tolist())


def functions_around(elf: Elf, tables: list[SymbolSearch], addresses: list[int]) -> list[Function] | None:
    """At least the functions that hold these sorted addresses, with their parts and copies.

    None if searching for each name would take longer than reading them all.
    """
    fdes = read_fdes(elf.section(".eh_frame"))
    starts = {
        fde.address
        for fde in fdes
        if bisect_left(addresses, fde.address) < bisect_left(addresses, fde.address + fde.size)
    }
    starts.update(*(table.starts_before(addresses) for table in tables))
    names = {original(symbol.name) for table in tables for symbol in table.functions(starts)}
    if len(names) > _FEW_NAMES:
        return None
    starts.update(*(table.starts_named(names) for table in tables))
    symbols = [symbol for table in tables for symbol in table.functions(starts)]
    return join_functions(elf, [fde for fde in fdes if fde.address in starts], symbols)
