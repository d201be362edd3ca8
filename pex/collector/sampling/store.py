"""Reading the sampler's file, which may still be growing."""

import ctypes
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.collector.layout import text
from pex.collector.sampling.layout import (
    JobEntry,
    MomentEntry,
    NodeEntry,
    StoreHeader,
    StoreRemark,
    TableKind,
    ThreadEntry,
    UnitEntry,
)
from pex.collector.sampling.orders import STORE, read_header


@dataclass(frozen=True)
class Unit:
    entry: UnitEntry
    texts: list[str]


@dataclass(frozen=True)
class Store:
    header: StoreHeader
    jobs: list[JobEntry]
    threads: list[ThreadEntry]
    units: list[Unit]
    """From FIRST_UNIT on."""
    nodes: NDArray[Any]
    moments: NDArray[Any]

    @property
    def remarks(self) -> StoreRemark:
        return StoreRemark(self.header.remarks)


def read_store(memory: Path, name: str = STORE) -> Store:
    with (memory / name).open("rb") as file:

        def table(kind: TableKind) -> bytes:
            place = read_header(file.fileno()).tables[kind]
            size = os.fstat(file.fileno()).st_size
            file.seek(min(place.start, size))
            return file.read(min(place.used, size))

        first = read_header(file.fileno())
        # An entry refers only to tables before its own, so these are read later and have all that it needs.
        moments, nodes, units, threads, jobs = map(table, reversed(TableKind))
    return Store(
        first,
        list((JobEntry * (len(jobs) // ctypes.sizeof(JobEntry))).from_buffer_copy(jobs)),
        list((ThreadEntry * (len(threads) // ctypes.sizeof(ThreadEntry))).from_buffer_copy(threads)),
        _units(units),
        np.frombuffer(nodes, np.dtype(NodeEntry), len(nodes) // ctypes.sizeof(NodeEntry)),
        np.frombuffer(moments, np.dtype(MomentEntry), len(moments) // ctypes.sizeof(MomentEntry)),
    )


def _units(raw: bytes) -> list[Unit]:
    units, at = [], 0
    while at + ctypes.sizeof(UnitEntry) <= len(raw) and (entry := UnitEntry.from_buffer_copy(raw, at)).size:
        units.append(Unit(entry, text(raw[at + ctypes.sizeof(entry) : at + entry.size]).split("\0")))
        at += entry.size
    return units
