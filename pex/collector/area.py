"""Copying a job's data area into arrays. The job may be running, dead, or lying."""

import ctypes
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.collector.layout import (
    CELL_SIZE,
    FIGURES,
    LAYOUT_VERSION,
    OTHER_PROCEDURE,
    AreaHeader,
    NameRecord,
    Node,
    RegionKind,
    Tally,
    ThreadRecord,
)
from pex.collector.site import Site
from pex.collector.untrusted import stored_bytes, text
from pex.model.calls import NONE, Column
from pex.model.symbol import OTHER_PROCEDURES, Symbol, SymbolKind

Records = NDArray[np.void]
_ITEM_SIZES = {
    RegionKind.THREADS: ctypes.sizeof(ThreadRecord),
    RegionKind.PATHS: ctypes.sizeof(Node),
    RegionKind.DETAILS: 8 * len(FIGURES),
    RegionKind.TALLIES: ctypes.sizeof(Tally),
}
_KINDS = (SymbolKind.PYTHON, SymbolKind.BUILTIN, SymbolKind.NATIVE)


class DamagedArea(Exception):
    """The file is not what the agent writes."""


@dataclass
class Area:
    header: AreaHeader
    threads: list[ThreadRecord]
    symbols: dict[int, Symbol]
    """By the agent's procedure number."""
    paths: Records
    tallies: Records
    details: Column
    """One row of `FIGURES` for each."""

    def rows(self, kind: RegionKind, cells: NDArray[Any]) -> Column:
        """The rows of a region that these cells point at, and NONE for any that does not."""
        region, size = self.header.regions[kind], _ITEM_SIZES[kind]
        row, misalignment = np.divmod(cells.astype(np.int64) * CELL_SIZE - region.start, size)
        return np.where((misalignment == 0) & (row >= 0) & (row < region.used // size), row, NONE)

    def cells(self, kind: RegionKind) -> Column:
        """Of each row of a region."""
        region, size = self.header.regions[kind], _ITEM_SIZES[kind]
        return np.asarray((region.start + np.arange(region.used // size) * size) // CELL_SIZE, np.int64)

    def inline(self, nodes: Records) -> Column:
        """One row of `FIGURES` for each node."""
        figures = np.zeros((len(nodes), len(FIGURES)), np.int64, order="F")
        detail = self.rows(RegionKind.DETAILS, nodes["detail"])
        figures[detail != NONE] = self.details[detail[detail != NONE]]
        figures[:, 0] = nodes["elapsed"]
        return figures


def figure_rows(raw: bytes) -> Column:
    """One row of `FIGURES` for each of the agent's structures."""
    return np.frombuffer(raw, np.int64).reshape(-1, len(FIGURES))


def _check_header(header: AreaHeader, descriptor: int) -> None:
    inside = max(region.start + region.used for region in header.regions) <= os.fstat(descriptor).st_size
    stored = sum(region.used for region in header.regions) <= stored_bytes(descriptor)
    if header.version != LAYOUT_VERSION or header.pid <= 0 or not inside or not stored:
        raise DamagedArea


def read_area(site: Site, name: str) -> Area | None:
    """None if the job has only just made the file."""
    with site.open(name) as descriptor:
        tries = 0
        while header := site.area_header(name):
            _check_header(header, descriptor)
            regions = {kind: _read_region(descriptor, header, kind) for kind in RegionKind}
            before = _threads(regions[RegionKind.THREADS])
            after = _threads(_read_region(descriptor, header, RegionKind.THREADS))
            # A thread that wakes in mid-copy charges its whole sleep at once. The copy could then miss it.
            tries += 1
            if tries == 3 or all(old.totals.wait == new.totals.wait for old, new in zip(before, after, strict=True)):
                return Area(
                    header,
                    after,
                    _symbols(regions[RegionKind.NAMES]),
                    np.frombuffer(regions[RegionKind.PATHS], np.dtype(Node)),
                    np.frombuffer(regions[RegionKind.TALLIES], np.dtype(Tally)),
                    figure_rows(regions[RegionKind.DETAILS]),
                )
    return None


def _read_region(descriptor: int, header: AreaHeader, kind: RegionKind) -> bytes:
    region = header.regions[kind]
    size = region.used - region.used % _ITEM_SIZES.get(kind, 1)
    with open(descriptor, "rb", closefd=False) as file:
        file.seek(region.start)
        raw = file.read(size)
    if len(raw) != size:
        raise DamagedArea
    return raw


def _threads(raw: bytes) -> list[ThreadRecord]:
    return [ThreadRecord.from_buffer_copy(raw, offset) for offset in range(0, len(raw), ctypes.sizeof(ThreadRecord))]


def _symbols(raw: bytes) -> dict[int, Symbol]:
    symbols = {OTHER_PROCEDURE: OTHER_PROCEDURES}
    offset, fixed = 0, ctypes.sizeof(NameRecord)
    while offset + fixed <= len(raw):
        record = NameRecord.from_buffer_copy(raw, offset)
        names = text(raw[offset + fixed : offset + record.size]).split("\0", 4)
        if len(names) < 5 or record.kind not in _KINDS:
            break
        program, module, procedure, file, _ = names
        line = record.line if record.line > 0 else None
        symbols[record.procedure] = Symbol(SymbolKind(record.kind), program, module, procedure, file or None, line)
        offset += record.size
    return symbols
