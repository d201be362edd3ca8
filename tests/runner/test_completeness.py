"""A collection is complete only if no calls were lost, and its warnings give the true cause and size of a loss."""

import sys

import pytest

from pex.abi.session import MOST_REAPERS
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


@unless_sanitized("the runtime needs descriptors")
@pytest.mark.parametrize("workers", [2, pytest.param(MOST_REAPERS + 2, marks=pytest.mark.slow)])
def test_a_parent_with_no_free_descriptor_has_only_its_own_cpu_time(pex, compile_c, workers):
    """Past the room for such parents, the figure is the last that was seen from outside, if there is any."""
    pex.has_true_figures = workers <= MOST_REAPERS
    outcome = pex.collect(compile_c("reaps", PROGRAMS / "reaps_without_descriptors.c"), workers)
    cpu_us = {job["pid"]: job["cpu_us"] for job in outcome.jobs}
    told = [tuple(map(int, line.split())) for line in outcome.process.stdout.splitlines()]
    assert len(told) == workers
    assert all(cpu_us[pid] >= own_us - 10 for pid, own_us in told[:MOST_REAPERS])
    assert all((cpu_us[pid] or 0) < own_us + 20_000 for pid, own_us in told)


@pytest.mark.parametrize("earlier_jobs", [0, 30], ids=["journal has room", "journal is full"])
def test_a_full_disk_does_not_hide_that_a_job_cannot_be_hooked(pex, compile_c, small_disk, earlier_jobs):
    """The hooked job after it counts the calls that it loses."""
    (pex.cwd / "walker.c").write_text("void caml_start_program(void) {}\nint main(void) {}")
    walker = compile_c("walker", pex.cwd / "walker.c")
    script = f"cat /dev/zero > small/filler 2> /dev/null; {'/bin/true; ' * earlier_jobs} $0; $1 -S -c pass"
    under, env = small_disk("1m"), {"PEXPLORE_DATA_AREAS": "small"}
    pex.has_true_figures = False
    outcome = pex.collect("sh", "-c", script, walker, sys.executable, under=under, env=env)
    assert read_collection(outcome.collection).lost > 0
    assert (outcome.header["lost"], outcome.header["complete"]) == (None, False)
