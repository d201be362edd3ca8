"""A collection is complete only if no calls were lost, and its warnings give the true cause and size of a loss."""

import sys

import pytest

from pex.analysis.compare.validity import failures
from pex.collectors.counts import CountedArea, Counts
from pex.process.observation import Meter, Observation
from pex.records.reader import read_collection
from pex.runner.collection.warnings import add_missed_parts
from pex.session.process_table import ProcessEntry
from tests.analysis.build import MS, collection, job
from tests.command import PROGRAMS
from tests.sanitized import unless_sanitized

ENDS_A_WORKER = """
import os, signal, sys
def f(): pass
reader, writer = os.pipe()
if not (worker := os.fork()):
    f(), os.write(writer, b"."), signal.pause()
os.read(reader, 1), os.kill(worker, getattr(signal, sys.argv[1])), os.wait()
"""


@pytest.mark.parametrize(("start", "fails_gate"), [("os.execv(p, [p])", True), ("subprocess.call(p) - 6", False)])
def test_a_static_programs_calls_are_missing(pex, compile_c, start, fails_gate):
    """Only a job that was being counted is cut short by it."""
    static = compile_c("static", "-static", PROGRAMS / "static_child.c")
    code = f"import os, subprocess; p = {str(static)!r}; exit({start})"
    outcome = pex.unnoticed(sys.executable, "-c", code, status=6 * fails_gate)
    assert ("static binary" in outcome.warnings, outcome.header["complete"], outcome.header["lost"]) == (
        True,
        False,
        None,
    )
    assert ("is incomplete" in failures(read_collection(outcome.collection))) == fails_gate


@unless_sanitized("the runtime makes system calls of its own")
def test_a_sandbox_that_stops_the_counting_makes_it_incomplete(pex, compile_c):
    outcome = pex.unnoticed(compile_c("sandboxed", PROGRAMS / "enters_sandbox.c"), "tight")
    assert (outcome.calls("after"), outcome.header["complete"]) == (0, False)


@pytest.mark.parametrize(("name", "is_complete"), [("SIGTERM", True), ("SIGKILL", False)])
def test_a_worker_that_its_parent_dismisses_loses_nothing(pex, name, is_complete):
    outcome = pex.unnoticed(sys.executable, "-c", ENDS_A_WORKER, name)
    assert (outcome.calls("f"), outcome.header["complete"]) == (1, is_complete)
    assert f"was killed by {name}" in outcome.warnings


def test_the_share_before_a_late_join_leaves_out_that_jobs_overhead():
    made = collection(jobs=[job(usage={"cpu": 850 * MS}, cpu_before_join_ns=50 * MS)])
    observation = Observation(100, 1, 1, Meter("app.py", 0, 0), own_pid=100)
    observation.is_late = True
    areas = [CountedArea("area", (pid, 1), "", {}, 600 * MS, 0, 0, 0) for pid in (100, 101)]
    add_missed_parts(made, [ProcessEntry(100, 1, 0, observation=observation)], Counts(areas))
    assert "(20% of its CPU time without pex's overhead)" in made.warnings[0]
    assert (made.intact, made.lost_more) == (False, True)
