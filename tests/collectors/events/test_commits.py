"""Commits, through SQLite and Python's DB-API."""

from collections import Counter

import pytest

from tests.collectors.events.traced import PROGRAMS
from tests.runtimes.native.toolchain import need


def commits_by_sqlite(path):
    """Its header counts the transactions that changed it."""
    return int.from_bytes(path.read_bytes()[24:28])


def is_inside(event, commit):
    return commit.time_ns <= event.time_ns <= event.time_ns + event.duration_ns <= commit.time_ns + commit.duration_ns


def test_from_c(traced, built, pex):
    need("sqlite3")
    program = built(PROGRAMS / "commits.c", "gcc -O2", "-l:libsqlite3.so.0")
    trace, database = traced(program, jrnevt="*ALL", dskevt=["*WRITE", "*SYNC"], pgm="commits"), pex.cwd / "ledger.db"
    commits = trace.of("commit")
    assert [c.stack[1] for c in commits] == ["creates", "in_a_script", "by_step", "releases", "returning", "vacuums"]
    assert len(trace.of("commit", object=str(database), value=None)) == commits_by_sqlite(database)
    for event in trace.of("write", "sync", object=str(database)):
        assert [commit.stack[1] for commit in commits if is_inside(event, commit)] == [event.stack[1]]
    assert len(trace.of("sync", object=str(database))) == len(commits)


def test_the_sqlite3_command(traced, pex):
    script = "create table t(a); begin; insert into t values (1); insert into t values (2); commit; delete from t"
    trace, database = traced(need("sqlite3"), "t.db", script, compare=False, jrnevt="*ALL"), pex.cwd / "t.db"
    assert [event.object for event in trace.events] == [str(database)] * commits_by_sqlite(database)
    assert len(trace.events) == 3


def test_python_drivers(traced, built, python, pex):
    driver = built(PROGRAMS / "driver.c", "gcc -O2 -shared -fPIC", name="driver.so")
    if pex.plainly(python, "-ISc", "import sys; sys.exit('t' in sys.abiflags)").returncode:
        pytest.skip("the stand-in in C has the object layout of builds with a GIL")
    trace = traced(python, "-IS", PROGRAMS / "commits.py", driver.parent, status=137, jrnevt="*ALL")
    commits = trace.of("commit")
    assert Counter((event.stack[1], event.object, event.value) for event in commits) == {
        ("with_sqlite", f"{pex.cwd}/ledger.db", None): 4,
        ("in_c", "driver.connection", None): 20,
        ("in_python", "__main__.Connection", None): 20,
        ("in_python", "__main__.Pooled", None): 1,
        ("fails", "__main__.Connection", 1): 1,
        ("dies", "__main__.Connection", None): 1,
    }
    assert min(event.duration_ns for event in commits if event.stack[1].startswith("in_")) > 1.9e6
    assert [event.procedure for event in commits if event.duration_ns is None] == ["dies"]
