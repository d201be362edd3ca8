"""A site's table of procedures: their names, and the totals of the tallies that threads have evicted."""

import ctypes
import os
import resource
from collections.abc import Iterator
from pathlib import Path

from pex.abi.area import CELL_SIZE, HIDDEN_PROCEDURE, OTHER_PROCEDURE, NameRecord, ProceduresHeader, ProcedureTotals
from pex.model.symbol import NOT_SELECTED, OTHER_PROCEDURES, Symbol, SymbolKind
from pex.process.untrusted import stored_bytes, text

NAME_TABLE = "procedures"
"""The file's name in a site."""

_HEADER_SIZE, _RECORD_SIZE = ctypes.sizeof(ProceduresHeader), ctypes.sizeof(NameRecord)
_LARGEST = 2**30
_KINDS = {kind for kind in SymbolKind if kind.is_function or kind.is_named_frame}


def create_name_table(path: Path) -> None:
    """The header is written whole, so that it has storage when a job stores to it. The rest is a hole."""
    header = ProceduresHeader(used=-(-_HEADER_SIZE // CELL_SIZE) * CELL_SIZE)
    with path.open("xb") as file:
        file.write(bytes(header))
        file.truncate(min(_LARGEST, resource.getrlimit(resource.RLIMIT_FSIZE)[0] % 2**64))


class NameTable:
    """A copy of the file as it was when read. The site's jobs may be adding to it, or lying."""

    def __init__(self, descriptor: int | None = None) -> None:
        raw = b"" if descriptor is None else os.pread(descriptor, min(stored_bytes(descriptor), _LARGEST), 0)
        self._raw = raw.ljust(_HEADER_SIZE, b"\0")
        self._symbols: dict[int, Symbol] = {}

    def symbol(self, procedure: int) -> Symbol:
        """A procedure whose name is not there counts as one of the other procedures."""
        if procedure not in self._symbols:
            alias = record.alias if (record := self._record(procedure)) else 0
            self._symbols[procedure] = NOT_SELECTED if alias == HIDDEN_PROCEDURE else self._decode(alias or procedure)
        return self._symbols[procedure]

    def object_path(self, procedure: int) -> str:
        """The executable or library of a native procedure. Empty if it has none."""
        return "".join(self._texts(procedure)[4:5])

    def totals(self) -> Iterator[tuple[int, ProcedureTotals]]:
        """The evicted totals of each procedure that has any."""
        header = ProceduresHeader.from_buffer_copy(self._raw)
        found = {OTHER_PROCEDURE: header.other}
        for cell in header.buckets if header.has_totals else ():
            while cell not in found and (record := self._record(cell)):
                found[cell], cell = record.totals, record.next
        return ((procedure, totals) for procedure, totals in found.items() if any(bytes(totals)))

    def _record(self, cell: int) -> NameRecord | None:
        is_inside = _HEADER_SIZE <= cell * CELL_SIZE <= len(self._raw) - _RECORD_SIZE
        return NameRecord.from_buffer_copy(self._raw, cell * CELL_SIZE) if is_inside else None

    def _texts(self, cell: int) -> list[str]:
        record, start = self._record(cell), cell * CELL_SIZE + _RECORD_SIZE
        return text(self._raw[start : start + min(record.text_size, 2**15)]).split("\0", 5)[:5] if record else []

    def _decode(self, cell: int) -> Symbol:
        record, names = self._record(cell), self._texts(cell)
        if record is None or len(names) < 5 or record.kind not in _KINDS:
            return OTHER_PROCEDURES
        program, module, procedure, file, _ = names
        line = record.line if record.line > 0 and record.kind != SymbolKind.REQUEST else None
        return Symbol(SymbolKind(record.kind), program, module, procedure, file or None, line)
