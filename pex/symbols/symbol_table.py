"""An ELF symbol table, kept in columns so that a few functions can be found without reading every name."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<u8"), ("size", "<u8")]
)
_NO_TYPE, _FUNCTION, _FILE, _INDIRECT = 0, 2, 4, 10


@dataclass(frozen=True)
class FunctionSymbol:
    name: str
    address: int
    size: int
    is_local: bool
    source: str
    """The file that the symbol table names for a local symbol, or empty."""


def _is_among(values: NDArray[np.uint64], wanted: Iterable[int]) -> NDArray[np.bool_]:
    """`np.isin` takes longer to import what it needs than a library takes to search."""
    ordered = np.array(sorted(value for value in wanted if value >= 0), np.uint64)
    return np.searchsorted(ordered, values, "left") < np.searchsorted(ordered, values, "right")


class SymbolTable:
    def __init__(self, rows: bytes, names: bytes) -> None:
        self._rows, self._names = np.frombuffer(rows, _SYMBOL), names
        self._kinds = self._rows["info"] & 15
        self._functions = np.flatnonzero(
            (self._kinds == _FUNCTION) & (self._rows["section"] != 0) & (self._rows["value"] != 0)
        )
        self._starts = self._rows["value"][self._functions]

    def _text(self, at: int) -> str:
        return self._names[at : self._names.find(b"\0", at)].decode("utf-8", "surrogateescape")

    def name(self, index: int) -> str:
        return self._text(int(self._rows["name"][index]))

    def is_import(self, index: int) -> bool:
        return not self._rows["section"][index] and self._kinds[index] in (_NO_TYPE, _FUNCTION)

    def functions(self, starts: Collection[int] | None = None) -> list[FunctionSymbol]:
        """All, or those that begin at `starts`."""
        chosen = self._functions
        if starts is not None:
            chosen = chosen[_is_among(self._starts, starts)]
        files = np.flatnonzero(self._kinds == _FILE)
        file_names = np.append(0, self._rows["name"][files])[np.searchsorted(files, chosen)].tolist()
        sources = {at: self._text(at) for at in set(file_names)}
        return [
            FunctionSymbol(self._text(at).partition("@")[0], value, size, info < 16, sources[file] if info < 16 else "")
            for (at, info, _, _, value, size), file in zip(self._rows[chosen].tolist(), file_names, strict=True)
        ]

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
        [function, *_] = [*sorted(self.functions([int(start)]), key=lambda one: (len(one.name), one.name)), None]
        return function or FunctionSymbol(self.name(rows[values[rows] == start][0]), int(start), 0, True, "")

    def definitions(self, name: str) -> list[tuple[int, int]]:
        """The address and size of each version of a function. An indirect one has its resolver's, and no size."""
        wanted, offsets, at = name.encode("utf-8", "surrogateescape") + b"\0", [], -1
        while (at := self._names.find(wanted, at + 1)) >= 0:
            offsets.append(at)
        is_code = (self._kinds == _FUNCTION) | (self._kinds == _INDIRECT)
        rows = self._rows[is_code & (self._rows["section"] != 0) & _is_among(self._rows["name"], offsets)].tolist()
        return [(value, size * (info & 15 == _FUNCTION)) for _, info, _, _, value, size in rows]

    def starts_named(self, names: Iterable[str]) -> list[int]:
        """Of the functions that have one of these names, with or without a suffix."""
        offsets = []
        for name in (name.encode("utf-8", "surrogateescape") for name in names if name):
            at = -1
            while (at := self._names.find(name, at + 1)) >= 0:
                if self._names[at + len(name) : at + len(name) + 1] in b"\0.@":
                    offsets.append(at)
        return list(self._starts[_is_among(self._rows["name"][self._functions], offsets)].tolist())

    def resolved_by(self, resolver: int) -> list[str]:
        """The indirect functions whose code the function at that address chooses."""
        found = np.flatnonzero((self._kinds == _INDIRECT) & (self._rows["value"] == resolver))
        return [self.name(index) for index in found.tolist()]
