"""Reading a store: a recorder's file, which may still be growing."""

import ctypes
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.abi.store import (
    CodeEntry,
    JobEntry,
    NodeEntry,
    StoreHeader,
    StoreRemark,
    TableKind,
    ThreadEntry,
    TimedSampleEntry,
)
from pex.process.untrusted import read_structure, stored_bytes, text

_MOST_TEXTS = 3
"""A Python function has its file, its module and its name."""


@dataclass(frozen=True)
class StoredCode:
    entry: CodeEntry
    texts: list[str]


@dataclass(frozen=True)
class Store:
    header: StoreHeader
    jobs: list[JobEntry]
    threads: list[ThreadEntry]
    codes: list[StoredCode]
    """From FIRST_CODE on."""
    nodes: NDArray[Any]
    timed_samples: NDArray[Any]
    is_damaged: bool = False

    @property
    def remarks(self) -> StoreRemark:
        return StoreRemark(self.header.remarks)


def read_store(path: Path) -> Store:
    with path.open("rb") as file:

        def table(kind: TableKind) -> bytes:
            extent = read_structure(StoreHeader, file.fileno()).tables[kind]
            file.seek(min(extent.start, os.fstat(file.fileno()).st_size))
            return file.read(min(extent.used, stored_bytes(file.fileno())))

        first = read_structure(StoreHeader, file.fileno())
        # An entry refers only to tables before its own, so these are read later and have all that it needs.
        timed_samples, nodes, codes, threads, jobs = map(table, reversed(TableKind))
    return Store(
        first,
        list((JobEntry * (len(jobs) // ctypes.sizeof(JobEntry))).from_buffer_copy(jobs)),
        list((ThreadEntry * (len(threads) // ctypes.sizeof(ThreadEntry))).from_buffer_copy(threads)),
        _codes(codes),
        np.frombuffer(nodes, np.dtype(NodeEntry), len(nodes) // ctypes.sizeof(NodeEntry)),
        np.frombuffer(timed_samples, np.dtype(TimedSampleEntry), len(timed_samples) // ctypes.sizeof(TimedSampleEntry)),
    )


def _codes(raw: bytes) -> list[StoredCode]:
    codes, at, fixed = [], 0, ctypes.sizeof(CodeEntry)
    while at + fixed <= len(raw) and (entry := CodeEntry.from_buffer_copy(raw, at)).size >= fixed:
        codes.append(StoredCode(entry, text(raw[at + fixed : at + entry.size]).split("\0", _MOST_TEXTS)[:_MOST_TEXTS]))
        at += entry.size
    return codes
