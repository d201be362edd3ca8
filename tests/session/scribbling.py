"""Spoiling a real session's files as some bytes direct, for the tests and for scripts/fuzz."""

import ctypes
import os
import struct
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np

from pex.abi.session import Control
from pex.analysis.query.query import Query
from pex.analysis.report_types import report_types
from pex.records.writer import write_collection
from pex.runner.collection.build import build_collection
from pex.session.monitor import ProcessMonitor
from pex.symbols.source import images
from tests.damage import report_on
from tests.records.examples import File

AREAS = {
    "tree": ("tree", ["*/*.area"]),
    "flat": ("flat", ["*/*.area"]),
    "procedures": ("tree", ["*/procedures"]),
    "journal": ("flat", ["*/journal", "*/control"]),
    "ledgers": ("heap", ["*/*.heap", "*/peak"]),
    "samples": ("profile", ["samples"]),
    "system-calls": ("tracepoint", ["system-calls"]),
    "call-slots": ("agent", ["*/calls"]),
    "events": ("trace", ["*/events"]),
    "traced-jobs": ("trace", ["traced-jobs"]),
    "whole-trace": ("trace", ["*/events", "*/*.area", "*/journal", "samples", "traced-jobs"]),
    "whole-profile": ("agent", ["*/calls", "*/journal", "samples"]),
}
"""For each kind of data area, the mess that has it and its files."""
EDGES = [0, 1, 2, 3, 128, 129, 2**31 - 1, 2**31, 2**32 - 1, 2**55, 2**62, 2**63 - 1, 2**63, 2**64 - 1]
SCRIBBLE = struct.Struct("<BHB8s")
"""A stretch, a word of it, a manner and a value."""
_LINE = 16
_CUT, _FILL = 255, range(250, 255)
_REPORTED_ONE_IN, _NAMED_ONE_IN = 8, 509


class _File:
    def __init__(self, path):
        self.path, self.size, self.parts = path, path.stat().st_size, {}
        with path.open("rb", buffering=0) as file, suppress(OSError):
            end = 0
            while True:
                start = file.seek(end, os.SEEK_DATA)
                end = file.seek(start, os.SEEK_HOLE)
                self.parts[start] = os.pread(file.fileno(), end - start, start)

    def stretches(self):
        """For each part between holes, the offsets of the words that lie near one that is not zero."""
        if self.path.name == "control":  # The rest is only ever written.
            yield list(range(Control.storage_used.offset, ctypes.sizeof(Control), 4))
            return
        for start, content in self.parts.items():
            lines = np.unique(np.flatnonzero(np.frombuffer(content, np.uint8)) // (4 * _LINE))
            if len(offsets := start + 4 * (lines[:, None] * _LINE + np.arange(_LINE)).ravel()):
                yield offsets[offsets < start + len(content)].tolist()

    def scribble(self, offsets, word, manner, value):
        offsets = offsets[:128] if manner & 8 else offsets  # Headers lie at the start.
        offset, edge = offsets[word % len(offsets)], EDGES[value[0] % len(EDGES)].to_bytes(8, "little")
        with self.path.open("r+b", buffering=0) as file:
            if manner == _CUT:
                file.truncate(offset)
                return
            if manner in _FILL:  # As far as the stretch goes, since a hole would stay filled.
                os.pwrite(file.fileno(), (edge * 2 ** (value[1] % 12))[: offsets[-1] + 4 - offset], offset)
                return
            # Another word of the same stretch may be a valid cell or pid, and so may one near the right one.
            other = os.pread(file.fileno(), 4, offsets[int.from_bytes(value) % len(offsets)])
            near = (int.from_bytes(os.pread(file.fileno(), 4, offset), "little") + value[0] % 9 - 4) % 2**32
            contents = edge, edge[:4], other, near.to_bytes(4, "little"), value, value[:1], value[:4]
            os.pwrite(file.fileno(), contents[manner % len(contents)], offset)

    def restore(self):
        with self.path.open("r+b", buffering=0) as file:
            for start, content in self.parts.items():
                os.pwrite(file.fileno(), content, start)
            file.truncate(self.size)


def _unreadable(*_):
    raise PermissionError


class Scribbler:
    def __init__(self, session, area, folder):
        self._session, self._monitor, self._file = session, ProcessMonitor(session).load(), File(folder)
        files = [_File(path) for pattern in AREAS[area][1] for path in sorted(session.memory.glob(pattern))]
        self.stretches = [(file, offsets) for file in files for offsets in file.stretches()]
        """There are none of the kernel's counts and events where perf events are forbidden."""

    @contextmanager
    def _spoilt(self, data):
        spoilt = set()
        try:
            for which, *scribble in SCRIBBLE.iter_unpack(data[: len(data) - len(data) % SCRIBBLE.size]):
                file, offsets = self.stretches[which % len(self.stretches)]
                spoilt.add(file)
                file.scribble(offsets, *scribble)
            yield
        finally:
            for file in spoilt:
                file.restore()

    def try_scribbles(self, data):
        """A collection has to come out that can be written. Some are also read back, and give a report.

        Reading the symbols of the job's libraries takes fifty times as long as all the rest, so few inputs have that.
        """
        is_named = sum(data) % _NAMED_ONE_IN == _NAMED_ONE_IN - 1
        with self._spoilt(data), nullcontext() if is_named else patch.object(images, "open_build", _unreadable):
            made = build_collection(self._session, self._monitor)
        number, rest = divmod(sum(data), _REPORTED_ONE_IN)
        if rest:
            write_collection(made, Path(os.devnull), replace=True)
        else:
            found = self._file.round_trip(made)
            assert found.warnings == made.warnings
            types = list(report_types(found))
            report_on(found, Query(screen=25, type=types[number % len(types)]))
        return made
