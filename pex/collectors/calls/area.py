"""Copying jobs' data areas into arrays. A job may be running, dead, or lying."""

import ctypes
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.abi.area import (
    CELL_SIZE,
    CHUNK_SIZE,
    CHUNKS_IN_GROUP,
    CUMULATIVE_PARTS,
    AreaHeader,
    Breakdown,
    ChunkKind,
    Figures,
    Fold,
    LatencyBucket,
    Node,
    SlowRequest,
    StatementRecord,
    Tally,
    ThreadRecord,
    WaitRecord,
)
from pex.abi.fields import FIGURES
from pex.abi.session import SITE_VERSION
from pex.model.columns import NONE, Column
from pex.process.untrusted import stored_bytes
from pex.session.name_table import NameTable
from pex.session.site import Site

Records = NDArray[np.void]

_TYPES: dict[ChunkKind, np.dtype[Any]] = {
    ChunkKind.THREADS: np.dtype(ThreadRecord),
    ChunkKind.PATHS: np.dtype(Node),
    ChunkKind.DETAILS: np.dtype(Figures),
    ChunkKind.FOLDS: np.dtype(Fold),
    ChunkKind.TALLIES: np.dtype(Tally),
    ChunkKind.SLOW_REQUESTS: np.dtype(SlowRequest),
    ChunkKind.STATEMENTS: np.dtype(StatementRecord),
    ChunkKind.LATENCIES: np.dtype(LatencyBucket),
    ChunkKind.BREAKDOWNS: np.dtype(Breakdown),
    ChunkKind.WAIT_RECORDS: np.dtype(WaitRecord),
}
_CELLS_IN_CHUNK = CHUNK_SIZE // CELL_SIZE
_PAGE = 4096
_TRIES = 3


class DamagedArea(Exception):
    """The file is not what the agent writes."""


@dataclass
class AreaCopy:
    """The bytes of one job's area, up to the last chunk that is in use."""

    header: AreaHeader
    chunks: memoryview
    kinds: bytes
    """The `ChunkKind` of each chunk."""


def copy_area(site: Site, name: str) -> AreaCopy | None:
    """None if the job has only just made the file."""
    with site.open(name) as descriptor:
        chunks = memoryview(os.pread(descriptor, _PAGE, 0).ljust(_PAGE, b"\0"))
        header = AreaHeader.from_buffer_copy(chunks)
        if not header.version:
            return None
        if header.version != SITE_VERSION or header.pid <= 0 or not header.reserved or header.reserved % _PAGE:
            raise DamagedArea
        if header.reserved > _PAGE:
            if header.reserved > stored_bytes(descriptor):
                raise DamagedArea
            with open(descriptor, "rb", closefd=False) as file:
                file.readinto(chunks := np.zeros(header.reserved, np.uint8).data)
    directories = range(CHUNK_SIZE, len(chunks), CHUNK_SIZE * CHUNKS_IN_GROUP)
    kinds = b"".join([chunks[start : start + CHUNKS_IN_GROUP] for start in directories])
    kinds = kinds[: len(chunks) // CHUNK_SIZE].rstrip(b"\0")
    return AreaCopy(header, chunks[: len(kinds) * CHUNK_SIZE], kinds)


def copy_running_area(site: Site, name: str) -> AreaCopy | None:
    """A thread that wakes in mid-copy charges its whole sleep at once. The copy could then miss it, and is redone."""
    for _ in range(_TRIES):
        if (copy := copy_area(site, name)) is None:
            break
        offsets = np.flatnonzero(np.frombuffer(copy.kinds, np.uint8) == ChunkKind.THREADS) * CHUNK_SIZE
        waits = (offsets + ThreadRecord.totals.offset + Figures.wait.offset).tolist()
        with site.open(name) as descriptor:
            if all(os.pread(descriptor, 8, at) == copy.chunks[at : at + 8] for at in waits):
                break
    return copy


class Areas:
    """Any number of areas end to end, so that thousands of small ones are decoded at once.

    Cells count from the start of the first. One that led out of its own area is 0.
    """

    def __init__(self, copies: Sequence[AreaCopy], names: NameTable) -> None:
        self.headers = [copy.header for copy in copies]
        self.names = names
        self._kinds = np.frombuffer(b"".join([copy.kinds for copy in copies]), np.uint8)
        self._sizes = np.array([len(copy.kinds) for copy in copies], np.int64)
        self._area_of_chunk = np.repeat(np.arange(len(copies)), self._sizes)
        self._first_rows = {kind: self._first_row_of_chunks(kind) for kind in _TYPES}
        data = copies[0].chunks if len(copies) == 1 else b"".join([copy.chunks for copy in copies])
        chunks = np.frombuffer(data, np.uint8).reshape(-1, CHUNK_SIZE)
        found = {kind: chunks[self._kinds == kind].ravel().view(dtype) for kind, dtype in _TYPES.items()}

        self.records: Records = found[ChunkKind.THREADS]
        self.paths: Records = found[ChunkKind.PATHS]
        self.folds: Records = found[ChunkKind.FOLDS]
        self.tallies: Records = found[ChunkKind.TALLIES]
        self.latencies: Records = found[ChunkKind.LATENCIES]
        self.breakdowns: Records = found[ChunkKind.BREAKDOWNS]
        self.statements: Records = found[ChunkKind.STATEMENTS]
        self.wait_records: Records = found[ChunkKind.WAIT_RECORDS]
        self.slow_requests: Records = found[ChunkKind.SLOW_REQUESTS]
        self.details = figure_rows(found[ChunkKind.DETAILS])
        self._relocate(ChunkKind.THREADS, self.records, "current", "root", "anchor")
        self._relocate(ChunkKind.PATHS, self.paths, "parent", "detail")
        self._relocate(ChunkKind.FOLDS, self.folds["node"], "parent", "detail")
        self._relocate(ChunkKind.TALLIES, self.tallies["node"], "parent", "detail")
        self._relocate(ChunkKind.TALLIES, self.tallies, "thread")
        self._relocate(ChunkKind.LATENCIES, self.latencies, "node")
        self._relocate(ChunkKind.BREAKDOWNS, self.breakdowns, "node")
        self._relocate(ChunkKind.STATEMENTS, self.statements["key"], "thread")
        self._relocate(ChunkKind.WAIT_RECORDS, self.wait_records, "thread")
        self._relocate(ChunkKind.SLOW_REQUESTS, self.slow_requests, "thread", "node")
        for items in self.slow_requests["items"].T:
            self._relocate(ChunkKind.SLOW_REQUESTS, items, "node")
        self.threads: list[ThreadRecord] = list((ThreadRecord * len(self.records)).from_buffer_copy(self.records))
        """The rows of `records`, as ctypes structures."""

    def _first_row_of_chunks(self, kind: ChunkKind) -> Column:
        """Far below 0 for a chunk of another kind, and in one more entry for all that lies beyond."""
        is_of_kind = np.append(self._kinds == kind, False)
        return np.where(is_of_kind, (np.cumsum(is_of_kind) - 1) * (CHUNK_SIZE // _TYPES[kind].itemsize), -CHUNK_SIZE)

    def _relocate(self, kind: ChunkKind, rows: Records, *fields: str) -> None:
        if len(self.headers) > 1:
            area = self.areas_of(kind)
            start, size = ((np.cumsum(self._sizes) - self._sizes) * _CELLS_IN_CHUNK)[area], self._sizes[area]
            for field in fields:
                cells = rows[field]
                rows[field] = np.where((cells > 0) & (cells < size * _CELLS_IN_CHUNK), cells + start, 0)

    def areas_of(self, kind: ChunkKind) -> Column:
        """For each row of this kind, the index of its area."""
        return np.repeat(self._area_of_chunk[self._kinds == kind], CHUNK_SIZE // _TYPES[kind].itemsize)

    def rows(self, kind: ChunkKind, cells: NDArray[Any]) -> Column:
        """The rows of this kind that these cells point at, and NONE for any that does not."""
        cells, size = np.ascontiguousarray(cells), _TYPES[kind].itemsize // CELL_SIZE
        rows: Column = self._first_rows[kind].take(cells // _CELLS_IN_CHUNK, mode="clip")
        rows += (cells & (_CELLS_IN_CHUNK - 1)) // size
        rows[(rows < 0) | (cells & (size - 1) != 0) | (cells == 0)] = NONE
        return rows

    def cells(self, kind: ChunkKind) -> Column:
        """The cell of each row of this kind."""
        within = np.arange(0, _CELLS_IN_CHUNK, _TYPES[kind].itemsize // CELL_SIZE)
        return np.asarray(np.flatnonzero(self._kinds == kind)[:, None] * _CELLS_IN_CHUNK + within, np.int64).ravel()

    def inline(self, nodes: Records, count: int = len(FIGURES)) -> Column:
        """One row of the first `count` of `FIGURES` for each node."""
        figures = np.zeros((len(nodes), count), np.int64, order="F")
        rows = np.flatnonzero(nodes["detail"] != 0)
        detail = self.rows(ChunkKind.DETAILS, nodes["detail"][rows])
        figures[rows[detail != NONE]] = self.details[detail[detail != NONE], :count]
        figures[:, 0] = nodes["elapsed"]
        return figures

    def parts(self, kind: ChunkKind, count: int, *, cumulative: bool = False, field: str = "parts") -> Column:
        """One row of a breakdown's parts, or of its switches, for each of the `count` nodes of this kind."""
        chosen = self.breakdowns[(self.breakdowns["role"] == CUMULATIVE_PARTS) == cumulative]
        rows = self.rows(kind, chosen["node"])
        parts = np.zeros((count, chosen[field].shape[1]), np.int64)
        parts[rows[rows != NONE]] = chosen[field][rows != NONE]
        return parts


def figure_rows(figures: Records) -> Column:
    """One row of `FIGURES` for each of the agent's structures."""
    return np.frombuffer(figures.tobytes(), np.int64).reshape(-1, ctypes.sizeof(Figures) // 8)
