"""Source files, lines and inlined functions, from DWARF."""

import atexit
import threading
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pex.symbols.dwarf.excerpt import excerpt
from pex.symbols.dwarf.outline import CompilationUnit, Dwarf
from pex.symbols.dwarf.scope import Scope
from pex.symbols.elf.file import MALFORMED, Elf

if TYPE_CHECKING:
    from pex.symbols.dwarf.decoder import DwarfDecoder

_QUICK_BYTES = 2**20
"""A `.debug_info` below this size is decoded whole sooner than an excerpt is made of it."""
_FILES_KEPT = 4


def has_dwarf(elf: Elf) -> bool:
    return elf.has_section(".debug_info")


@dataclass
class _Decoded:
    """What has been read of a file. A session names its samples again for each checkpoint."""

    dwarf: Dwarf
    table: "DwarfDecoder | None" = None
    offsets: frozenset[int] | None = frozenset()
    """The offsets of the units that `table` has. None stands for all."""


_recent: dict[tuple[int, ...], _Decoded] = {}
atexit.register(_recent.clear)  # Later, `symbolic` can no longer free a table, and complains.


def _decoded(elf: Elf) -> _Decoded:
    _recent[elf.identity] = found = _recent.pop(elf.identity, None) or _Decoded(Dwarf(elf))
    if len(_recent) > _FILES_KEPT:
        del _recent[next(iter(_recent))]
    return found


@contextmanager
def decoding_in_background(elf: Elf) -> Iterator[None]:
    """Has another thread decode all of the file's DWARF as the block runs, for a `LineTable` that is made afterwards.

    The file is opened in this thread: each small step in the other would wait 5 ms for the interpreter's lock.
    """
    known = _decoded(elf)
    if not has_dwarf(elf) or known.offsets is None:
        yield
        return
    decoder = _open(elf.path)
    thread = threading.Thread(target=decoder.decode)
    with suppress(RuntimeError):  # The user's limit on processes or memory.
        thread.start()
    try:
        yield
    finally:
        if thread.ident:
            thread.join()
        else:
            decoder.decode()
    known.table, known.offsets = decoder, None


class LineTable:
    def __init__(self, elf: Elf, around: Collection[int] | None = None) -> None:
        """With `around`, the table may have only the compilation units that hold these addresses."""
        self._known = known = _decoded(elf)
        self.dwarf = known.dwarf
        self._elf, self._base = elf, 0
        self._table: DwarfDecoder | None = None
        self._decoded: list[CompilationUnit] | None = None
        if not has_dwarf(elf):
            return
        if around is not None and known.offsets is not None:
            with suppress(*MALFORMED):
                self._decode_some(sorted(around))
        if self._decoded is None:
            if known.offsets is not None:
                known.table, known.offsets = _decode(elf.path), None
            self._table, self._base = known.table, elf.first_address

    def _decode_some(self, addresses: list[int]) -> None:
        units = self.dwarf.units
        chosen = [unit for unit in units if _holds(unit, addresses) or not unit.ranges]
        if not chosen or len(chosen) == len(units) or units[-1].end < _QUICK_BYTES:
            return
        known, offsets = self._known, frozenset(unit.offset for unit in chosen)
        if not offsets <= (known.offsets or frozenset()):
            known.table, known.offsets = _decode(excerpt(self.dwarf, chosen)), offsets
        self._table = known.table
        # An inlined function's name may be in a unit that was left out, or in a file that is never read.
        is_named = self._elf.has_section(".gnu_debugaltlink") or all(
            scope.symbol for address in addresses for scope in self.scopes(address)[1:]
        )
        self._decoded = chosen if self._table and self._table.is_sound and is_named else None

    def scopes(self, address: int) -> list[Scope]:
        return self._table.scopes(address - self._base) if self._table else []

    def units(self) -> list[tuple[CompilationUnit, str]]:
        """The compilation units with known addresses, and their main source files."""
        with suppress(*MALFORMED):
            return self.dwarf.named_units
        return []


def source_files(dwarf: Dwarf, around: Collection[int] | None = None) -> dict[str, str]:
    """Source paths, each with its MD5 or nothing: all, or those of the units that may hold these addresses."""
    files, addresses = dict[str, str](), sorted(around or ())
    with suppress(*MALFORMED):
        has_clang = bool(dwarf.section(".debug_str_offsets"))  # Clang does not list its units' addresses.
        for unit in dwarf.units:
            if around is None or _holds(unit, addresses) or (has_clang and not unit.ranges):
                files |= {path: md5 for path, md5 in dwarf.files(unit).items() if md5 or path not in files}
    return files


def _holds(unit: CompilationUnit, addresses: list[int]) -> bool:
    return any(bisect_left(addresses, start) < bisect_left(addresses, start + size) for start, size in unit.ranges)


def _open(file: Path | bytes) -> "DwarfDecoder":
    from pex.symbols.dwarf.decoder import DwarfDecoder  # A stripped program need not wait for it.

    return DwarfDecoder(file)


def _decode(file: Path | bytes) -> "DwarfDecoder":
    decoder = _open(file)
    decoder.decode()
    return decoder
