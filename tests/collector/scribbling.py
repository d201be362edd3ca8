"""Spoiling a real session's files as some bytes direct, for the tests and for scripts/fuzz."""

import os
import struct
import sys
from contextlib import contextmanager, suppress

import numpy as np

from pex.analysis.query import Query
from pex.analysis.report_types import report_types
from pex.collector import steering
from pex.collector.layout import Control
from pex.collector.session import Session
from pex.collector.watch import Watch
from pex.library import Library
from tests.command import PROGRAMS, wait_until
from tests.puppet import has_ended
from tests.records.examples import File
from tests.zos.test_fuzzing import report_on

SESSIONS = {
    "tree": {"dtaorg": "*HIER", "maxstg": 400},
    "flat": {"dtaorg": "*FLAT", "maxstg": 400},
    "samples": {"type": "*PROFILE", "prftype": "*JOB", "svc": True, "source": False, "mincpu": 100},
    "trace": {"type": "*TRACE", "trctype": ["*CALLRTN", "*FILEOPEN", "*TASKSWT"], "trcfull": "*WRAP", "maxstg": 300},
}
EDGES = [0, 1, 2, 3, 128, 129, 2**31 - 1, 2**31, 2**32 - 1, 2**55, 2**62, 2**63 - 1, 2**63, 2**64 - 1]
SCRIBBLE = struct.Struct("<BHB8s")
"""A stretch, a word of it, a manner and a value."""
_LINE = 16


def make_mess(pex, puppet, kind):
    """A suspended session, with threads, open frames, folds, and children that ended variously. Gives its site."""
    areas = pex.keep_areas_in_sight()
    puppet.start("MESS", pex.define(**SESSIONS[kind]))
    puppet("call_f(3), in_child(2), start_held_thread()")
    puppet(f"os.system('{sys.executable} {PROGRAMS / 'many_paths.py'} {7 if kind == 'trace' else 12}; kill -9 $$')")
    pex("suspend", "MESS")
    puppet("call_f(1)")
    wait_until(lambda: puppet.process.status() == "sleeping")
    [path] = areas.glob("*/*[0-9]")
    return path


def _stretches_of(path):
    """For each part between holes, the offsets of the words that lie near one that is not zero."""
    with path.open("rb", buffering=0) as file, suppress(OSError):
        end = 0
        while True:
            start = file.seek(end, os.SEEK_DATA)
            end = file.seek(start, os.SEEK_HOLE)
            content = os.pread(file.fileno(), end - start, start)
            lines = np.unique(np.flatnonzero(np.frombuffer(content, np.uint8)) // (4 * _LINE))
            if len(offsets := start + 4 * (lines[:, None] * _LINE + np.arange(_LINE)).ravel()):
                yield path, offsets[offsets < end]


def _swap(path, offset, content):
    with path.open("r+b") as file:
        old = os.pread(file.fileno(), len(content), offset)
        os.pwrite(file.fileno(), content[: len(old)], offset)
    return old


class Scribbler:
    def __init__(self, pex, puppet, kind):
        site = make_mess(pex, puppet, kind)
        runner = puppet.process.parent()
        runner.kill()  # So that nothing else changes the files.
        wait_until(lambda: has_ended(runner))
        self._session, self._file = Session(Library.locate(pex.library), "MESS"), File(pex.cwd)
        files = [path for path in sorted(site.iterdir()) if path.is_file() and path.name != "control"]
        files += [site / name for name in ("journal", "events") if (site / name).exists()] * 4
        files += site.parent.glob("samples")
        self._stretches = [stretch for path in files for stretch in _stretches_of(path)]
        self._stretches.append((site / "control", Control.storage_used.offset + np.arange(0, 12, 4)))

    @contextmanager
    def _spoilt(self, data):
        undo = []
        try:
            for which, word, manner, value in SCRIBBLE.iter_unpack(data[: len(data) - len(data) % SCRIBBLE.size]):
                path, offsets = self._stretches[which % len(self._stretches)]
                offsets = offsets[:128] if manner & 8 else offsets  # Headers lie at the start.
                edge = EDGES[value[0] % len(EDGES)].to_bytes(8, "little")
                with path.open("rb") as file:  # Another word of the same stretch may be a valid cell or pid.
                    other = os.pread(file.fileno(), 4, offsets[int.from_bytes(value) % len(offsets)])
                content = (edge, edge[:4], other, value, value[:1])[manner % 5]
                offset = offsets[word % len(offsets)]
                undo.append((path, offset, _swap(path, offset, content)))
            yield
        finally:
            for change in reversed(undo):
                _swap(*change)

    def try_scribbles(self, data):
        """A collection has to come out, be read back whole, and give a report."""
        with self._spoilt(data), self._session.locked():
            made = steering.gather(self._session, Watch(self._session).load())
        found = self._file.round_trip(made)
        assert found.warnings == made.warnings
        types = list(report_types(found))
        report_on(found, Query(screen=25, type=types[sum(data) % len(types)]))
