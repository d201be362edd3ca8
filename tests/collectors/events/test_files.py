"""Opens, reads, writes and syncs."""

import errno
import sys
from collections import Counter

import pytest

from tests.collectors.events.straced import Strace, figures
from tests.collectors.events.traced import PROGRAMS

FORTIFIED = "gcc -O2 -D_FORTIFY_SOURCE=2"


@pytest.fixture
def held_against_strace(traced, pex, tmp_path):
    def run(*command):
        strace = Strace(tmp_path)
        trace = traced(*strace.command, *command, compare=False, trctype="*DSKIO1", pgm="files")
        inside = [event for event in trace.events if (event.object or "").startswith(str(pex.cwd))]
        assert len(inside) > 3
        assert Counter(figures(inside)) == strace.files(pex.cwd)

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "build"),
    [
        ("files.c", "gcc -O0"),
        ("files.c", FORTIFIED + " -D_FILE_OFFSET_BITS=64"),
        ("files.cpp", "gcc -O0"),
        ("files.f90", "gfortran"),
    ],
)
def test_native_programs_against_strace(held_against_strace, built, source, build):
    held_against_strace(built(PROGRAMS / source, build))


def test_python_against_strace(held_against_strace):
    held_against_strace(sys.executable, "-IS", PROGRAMS / "files.py")


def test_causes_durations_and_failures(traced, built, pex):
    trace = traced(built(PROGRAMS / "files.c", FORTIFIED), "with a bad pointer", dskevt="*ALL")
    assert figures(trace.of(procedure="failures")) == [
        *[("open", f"{pex.cwd}/missing", None, errno.ENOENT)] * 2,
        ("open", f"{pex.cwd}/plain", None, None),
        ("write", f"{pex.cwd}/plain", None, errno.EBADF),
    ]
    assert figures(trace.of(procedure="bad_pointer")) == [("open", None, None, errno.EFAULT)]
    assert sum(event.bytes for event in trace.of("read", procedure="streams")) == 10_000
    assert len(trace.of("open", procedure="streams")) == 3
    assert {event.procedure for event in trace.events} == {"descriptors", "streams", "failures", "bad_pointer"}
    assert figures(trace.of(duration_ns=None)) == [("read", f"{pex.cwd}/plain", size, None) for size in (20, 75)]


def test_paths_follow_their_files(traced, python, pex):
    trace = traced(python, "-IS", PROGRAMS / "files.py", dskevt=["*WRITE", "*SYNC"], pgm="files")
    odd = "отчёт", "\udcff", ("d" * 200 + "/") * 3 + "deep", "really (deleted)"
    assert [(e.event, e.procedure, e.object.removeprefix(f"{pex.cwd}/"), e.bytes) for e in trace.events] == [
        *[("write", "odd_names", name, 3) for name in odd],
        *[("write", "moves", name, size) for size, name in enumerate(["before", "after", "after", "other"], 1)],
        ("sync", "moves", "other", None),
    ]
