"""The library `symbolic`, which decodes DWARF into a table of addresses."""

from contextlib import suppress
from pathlib import Path

from symbolic.debuginfo import Archive, Object
from symbolic.exceptions import SymbolicError
from symbolic.symcache import SymCache

from pex.symbols.dwarf.scope import Scope

_NAMELESS = ("", "?", "<unknown>")


class DwarfDecoder:
    """A decoder knows no address before `decode` has run, nor any of a damaged file."""

    def __init__(self, file: Path | bytes) -> None:
        self._object: Object | None = None
        self._table: SymCache | None = None
        if isinstance(file, Path) and not str(file).isascii():  # The library opens only paths that are UTF-8.
            file = file.read_bytes()
        self._file = file  # The library borrows these bytes.
        with suppress(SymbolicError, UnicodeError, StopIteration):
            archive = Archive.open(str(file)) if isinstance(file, Path) else Archive.from_bytes(file)
            self._object = next(iter(archive.iter_objects()))

    def decode(self) -> None:
        """Does nearly all of the work, in one call that lets other threads run."""
        if self._object:
            with suppress(SymbolicError, UnicodeError):
                self._table = self._object.make_symcache()
        self._object, self._file = None, b""

    @property
    def is_sound(self) -> bool:
        return self._table is not None

    def scopes(self, offset: int) -> list[Scope]:
        if self._table is None or not 0 <= offset < 2**32:
            return []
        found = self._table.lookup(offset)  # type: ignore[no-untyped-call]
        return [
            Scope("" if each.symbol in _NAMELESS else each.symbol, each.full_path or "", each.line % 2**31)
            for each in reversed(found)
        ]
