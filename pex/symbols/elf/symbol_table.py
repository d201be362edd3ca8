"""An ELF symbol table, as columns. A few functions can be found in it without reading every name."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pex.arch.function_table import Addresses, texts

_NO_TYPE, _FUNCTION, _FILE, _INDIRECT = 0, 2, 4, 10
_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<u8"), ("size", "<u8")]
)
_FIRST_GLOBAL = 16


class FunctionSymbol(NamedTuple):
    name: str
    address: int
    size: int
    is_local: bool
    source: str
    """The file that the symbol table names for a local symbol, or empty."""


@dataclass(frozen=True)
class FunctionSymbols:
    """A column for each field of `FunctionSymbol`."""

    names: NDArray[Any]
    addresses: Addresses
    sizes: Addresses
    is_local: NDArray[np.bool_]
    sources: NDArray[Any]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __iter__(self) -> Iterator[FunctionSymbol]:
        return map(FunctionSymbol, *(column.tolist() for column in vars(self).values()))


def is_among(values: NDArray[Any], wanted: Iterable[int]) -> NDArray[np.bool_]:
    """`np.isin` takes longer to import what it needs than a library takes to search."""
    ordered = np.array(sorted(value for value in wanted if value >= 0), np.uint64)
    return np.searchsorted(ordered, values, "left") < np.searchsorted(ordered, values, "right")


class SymbolTable:
    def __init__(self, rows: bytes, names: bytes) -> None:
        if len(rows) % _SYMBOL.itemsize:
            raise ValueError("a symbol table is cut short")
        self._rows, self._names = np.frombuffer(rows, _SYMBOL), names
        self._kinds, self._is_defined = self._rows["info"] & 15, self._rows["section"] != 0
        self._functions = np.flatnonzero((self._kinds == _FUNCTION) & self._is_defined & (self._rows["value"] != 0))
        self._starts = self._rows["value"][self._functions]

    def names(self, indexes: Any) -> list[str]:
        names, offsets = self._names, self._rows["name"][indexes].tolist()
        return [names[at : names.find(0, at)].decode("utf-8", "surrogateescape") for at in offsets]

    def are_imports(self, indexes: Any) -> NDArray[np.bool_]:
        kinds = self._kinds[indexes]
        return np.asarray(~self._is_defined[indexes] & ((kinds == _NO_TYPE) | (kinds == _FUNCTION)))

    def functions(self, starts: Collection[int] | None = None) -> FunctionSymbols:
        """All the functions that the table defines, or those that begin at these addresses."""
        indexes = self._functions if starts is None else self._functions[is_among(self._starts, starts)]
        rows, names, files = self._rows[indexes], self.names(indexes), np.flatnonzero(self._kinds == _FILE)
        names = [name.partition("@")[0] for name in names] if b"@" in self._names else names
        is_local = rows["info"] < _FIRST_GLOBAL
        sources = texts(["", *self.names(files)])[np.searchsorted(files, indexes) * is_local]
        return FunctionSymbols(texts(names), rows["value"], rows["size"], is_local, sources)

    def resolved_by(self, resolver: int) -> list[str]:
        """The indirect functions whose code the function at that address chooses."""
        indirect = np.flatnonzero(self._kinds == _INDIRECT)
        return self.names(indirect[is_among(self._rows["value"][indirect], [resolver])])

    def starts_before(self, addresses: list[int]) -> list[int]:
        """The nearest start of a function at or below each address that has one."""
        starts = np.sort(self._starts)
        after = np.searchsorted(starts, np.array(addresses, np.uint64), "right")
        return list(starts[after[after > 0] - 1].tolist())

    def label_before(self, address: int) -> FunctionSymbol | None:
        """The nearest function or plain label at or below the address. Assembler leaves some without a type or size."""
        values = self._rows["value"]
        is_code = (self._kinds == _NO_TYPE) | (self._kinds == _FUNCTION)
        rows = np.flatnonzero(is_code & (values <= address) & (values != 0) & (self._rows["name"] != 0))
        if not len(rows):
            return None
        start = values[rows].max()
        function = min(self.functions([int(start)]), key=lambda one: (len(one.name), one.name), default=None)
        return function or FunctionSymbol(self.names(rows[values[rows] == start])[0], int(start), 0, True, "")

    def definitions(self, name: str) -> list[tuple[int, int]]:
        """The address and size of each version of a function. An IFUNC has its resolver's, and no size."""
        is_code = (self._kinds == _FUNCTION) | (self._kinds == _INDIRECT)
        rows = self._rows[is_code & self._is_defined & is_among(self._rows["name"], self._offsets(name, b"\0"))]
        return [(value, size * (info & 15 == _FUNCTION)) for _, info, _, _, value, size in rows.tolist()]

    def starts_named(self, names: Iterable[str]) -> list[int]:
        """The addresses of the functions that have one of these names, with or without a suffix."""
        offsets = [at for name in names if name for at in self._offsets(name, b"\0.@")]
        return list(self._starts[is_among(self._rows["name"][self._functions], offsets)].tolist())

    def _offsets(self, name: str, endings: bytes) -> Iterator[int]:
        wanted, at = name.encode("utf-8", "surrogateescape"), -1
        while (at := self._names.find(wanted, at + 1)) >= 0:
            if self._names[at + len(wanted) : at + len(wanted) + 1] in endings:
                yield at
