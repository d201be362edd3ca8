"""The library `symbolic`, which decodes DWARF into a table of addresses."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from symbolic._lowlevel import ffi, lib
from symbolic.debuginfo import Archive
from symbolic.exceptions import SymbolicError

from pex.symbols.dwarf.scope import Scope

_NAMELESS = ("", "?", "<unknown>")


class DwarfDecoder:
    """It knows no address before `decode`, nor of a file that is damaged."""

    def __init__(self, file: Path | bytes) -> None:
        self._object: Any = None
        self._table: Any = None
        if isinstance(file, Path) and not str(file).isascii():  # It opens only paths that are UTF-8.
            file = file.read_bytes()
        self._file = file  # The library borrows these bytes.
        with suppress(SymbolicError, UnicodeError, StopIteration):
            archive = Archive.open(str(file)) if isinstance(file, Path) else Archive.from_bytes(file)
            self._object = next(iter(archive.iter_objects()))

    def decode(self) -> None:
        """Nearly all of the work, in one call that lets other threads run."""
        if self._object:
            with suppress(SymbolicError, UnicodeError):
                self._table = self._object.make_symcache()
        self._object, self._file = None, b""

    @property
    def is_sound(self) -> bool:
        return self._table is not None

    def scopes(self, offset: int) -> list[Scope]:
        """By the library's C interface. Its wrapper takes four times as long, and a plan asks for every function."""
        if self._table is None or not 0 <= offset < 2**32:
            return []
        found, scopes = lib.symbolic_symcache_lookup(self._table._objptr, offset), []
        for index in reversed(range(found.len)):
            item = found.items[index]
            symbol = _text(item.symbol)
            scopes.append(Scope("" if symbol in _NAMELESS else symbol, _text(item.full_path), item.line % 2**31))
        lib.symbolic_lookup_result_free(ffi.addressof(found))
        return scopes


def _text(string: Any) -> str:
    size = string.len
    return str(ffi.unpack(string.data, size), "utf-8", "replace") if size else ""
