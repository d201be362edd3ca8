"""An ELF symbol table. `symbol_search.py` finds a few functions in one without reading every name."""

import re
import struct
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

NO_TYPE, FUNCTION, _FILE, INDIRECT = 0, 2, 4, 10
_SYMBOL = struct.Struct("<IBxHQQ")
"""A symbol's name, binding and kind, section, address and size."""
_KIND_AT, _KIND_OF = 4, bytes(info & 15 for info in range(256))
_FIRST_GLOBAL = 16


class FunctionSymbol(NamedTuple):
    name: str
    address: int
    size: int
    is_local: bool
    source: str
    """The file that the symbol table names for a local symbol, or empty."""


def positions(column: bytes, values: Iterable[int]) -> list[int]:
    """The offsets of the bytes that have one of these values."""
    return [found.start() for found in re.finditer(b"[%s]" % re.escape(bytes(values)), column)]


class SymbolTable:
    def __init__(self, rows: bytes, names: bytes) -> None:
        if len(rows) % _SYMBOL.size:
            raise ValueError("a symbol table is cut short")
        self.rows, self.names = rows, names
        self.kinds = rows[_KIND_AT :: _SYMBOL.size].translate(_KIND_OF)
        self._files = positions(self.kinds, [_FILE])

    def _row(self, index: int) -> tuple[int, ...]:
        return _SYMBOL.unpack_from(self.rows, index * _SYMBOL.size)

    def _text(self, at: int) -> str:
        return self.names[at : self.names.find(b"\0", at)].decode("utf-8", "surrogateescape")

    def name(self, index: int) -> str:
        return self._text(self._row(index)[0])

    def is_import(self, index: int) -> bool:
        return not self._row(index)[2] and self.kinds[index] in (NO_TYPE, FUNCTION)

    def functions(self, indexes: Iterable[int] | None = None) -> list[FunctionSymbol]:
        """All the functions that the table defines, or those in these rows."""
        found, sources = [], {0: ""}
        for index in positions(self.kinds, [FUNCTION]) if indexes is None else indexes:
            name, info, section, address, size = _SYMBOL.unpack_from(self.rows, index * _SYMBOL.size)
            if section and address:
                is_local = info < _FIRST_GLOBAL
                file = bisect_left(self._files, index) if is_local else 0
                if file not in sources:
                    sources[file] = self.name(self._files[file - 1])
                found.append(FunctionSymbol(self._text(name).partition("@")[0], address, size, is_local, sources[file]))
        return found

    def resolved_by(self, resolver: int) -> list[str]:
        """The indirect functions whose code the function at that address chooses."""
        return [self.name(index) for index in positions(self.kinds, [INDIRECT]) if self._row(index)[3] == resolver]
