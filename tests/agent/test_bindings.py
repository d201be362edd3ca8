"""File I/O is counted once, and children are followed, however the program has bound to the C library."""

import sys
from collections import Counter

import pytest

from tests.collectors.events.straced import figures
from tests.collectors.events.traced import Traced
from tests.command import PROGRAMS
from tests.programs.bindings import WAYS
from tests.runner.attach.job import stop
from tests.sanitized import unless_sanitized

pytestmark = unless_sanitized("the runtime refuses RTLD_DEEPBIND")
BINDINGS = PROGRAMS / "bindings.py"
TRACE = {"type": "*TRACE", "dskevt": "*ALL"}
# In another namespace, a queued operation is counted where a thread of that C library carries it out.
IN_CALLER = [way for way in WAYS if way != "apart_queue"]
KILLS_ITSELF = "import os\ndef last_words(): os.kill(os.getpid(), 9)\nlast_words()\n"


@pytest.fixture
def libraries(built):
    options = "gcc -O2 -shared -fPIC -w"
    return [str(built(PROGRAMS / "binds_to_libc.c", options, name=name)) for name in ("libplain.so", "libdeep.so")]


@pytest.fixture
def prepared(start_job, libraries):
    """A job that has loaded its libraries and taken its pointers before pex comes."""
    job = start_job()
    job(f"sys.path.append({str(PROGRAMS)!r})")
    assert job(f"__import__('bindings').load(*{libraries!r})")
    return job


def assert_counted_once(outcome):
    found = {way: [outcome[way][f"inline_{name}_bytes"] for name in ("write", "read")] for way in IN_CALLER}
    assert found == {way: [100, 100] for way in IN_CALLER}
    assert {outcome[way]["inline_sync_io"] + outcome[way]["inline_async_io"] for way in IN_CALLER} == {2}


def assert_traced_once(trace, folder):
    expected = [
        (event, f"{folder}/{way}", size, None)
        for way in WAYS
        for event, size in (("open", None), ("write", 100), ("read", 100))
    ]
    inside = [event for event in trace.events if (event.object or "").removeprefix(f"{folder}/") in WAYS]
    assert Counter(figures(inside)) == Counter(expected)


def assert_children_followed(outcome):
    """Only the parent's `wait` tells how a killed child ended."""
    assert outcome.calls("last_words") == 2
    assert [row["signal"] for row in outcome.jobs if row["job"] == "child.py"] == [9, 9]


def test_launched(pex, libraries):
    (pex.cwd / "child.py").write_text(KILLS_ITSELF)
    outcome = pex.collect(sys.executable, BINDINGS, *libraries, "child.py")
    assert_counted_once(outcome)
    assert_children_followed(outcome)


def test_launched_and_traced(pex, libraries):
    outcome = pex.unnoticed(sys.executable, BINDINGS, *libraries, definition=pex.define(**TRACE))
    assert_traced_once(Traced(outcome.collection), pex.cwd)


def test_another_stand_in_keeps_its_calls(pex, libraries, built):
    shim = built(PROGRAMS / "stands_in_for_write.c", "gcc -O2 -shared -fPIC")
    outcome = pex.unnoticed("env", f"LD_PRELOAD={shim}", sys.executable, BINDINGS, *libraries)
    assert outcome.process.stdout == "1\n"
    assert_counted_once(outcome)


@pytest.mark.slow
def test_attached_and_then_traced(pex, prepared):
    (pex.cwd / "child.py").write_text(KILLS_ITSELF)
    prepared.attach()
    prepared("sys.modules['bindings'].work()")
    prepared("sys.modules['bindings'].start_children('child.py')")
    outcome = stop(pex)
    assert_counted_once(outcome)
    assert_children_followed(outcome)
    prepared("sys.modules['bindings'].work()")
    prepared.attach("AGAIN", pex.define(**TRACE))
    prepared("sys.modules['bindings'].work()")
    pex("stop", "AGAIN", "--output", "again.pex")
    assert_traced_once(Traced(pex.cwd / "again.pex"), pex.cwd)
    prepared("sys.modules['bindings'].work()")
    prepared.finish()


def test_in_a_block(pex, libraries):
    script = f"""
import sys, pex
sys.path.append({str(PROGRAMS)!r})
import bindings
bindings.load(*{libraries!r})
with pex.collect("CALLTREE", output="block.pex"):
    bindings.work()
bindings.work()
"""
    result = pex.plainly(sys.executable, "-c", script)
    assert (result.returncode, result.stderr) == (0, "")
    assert_counted_once(pex.outcome("block.pex"))


def test_an_operation_that_an_old_librt_carries_out_is_counted_once(pex, built):
    librt = built(PROGRAMS / "old_librt.c", "gcc -O2 -shared -fPIC", name="librt.so.1")
    [job] = pex.collect(built(PROGRAMS / "old_librt.c", "gcc -O2 -DPROGRAM", str(librt))).jobs
    assert (job["write_bytes"], job["async_io"]) == (100, 1)
