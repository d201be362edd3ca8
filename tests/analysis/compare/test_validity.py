"""A run that failed, or lacks the data for the metric, never passes the gate."""

import sys

import pytest

from pex.analysis.compare.comparison import Gate, compare
from pex.analysis.query.query import Query
from pex.model.errors import PexError
from pex.model.job import Method
from pex.render.comparison import verdict
from tests.analysis.build import MS, call, collection, job
from tests.analysis.fleet import fleet
from tests.analysis.profiles import profiled, sampled_job
from tests.analysis.traces import event, traced


def run(*jobs, **more):
    return collection(call("f", cpu=100), jobs=list(jobs) or None, **more)


def refusal(base, new, metric=None, **query):
    found = compare(base, new, Query(**query), metric, Gate(10, exact=True))
    assert found.failed and not found.regressed
    assert not compare(base, new, Query(**query), metric, Gate()).failed
    return verdict(found)


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (run(job(exit_status=3)), "app.py ended with status 3"),
        (run(job(exit_status=139, signal=11), intact=False), "app.py got SIGSEGV"),
        (run(job(exit_status=0, signal=11)), "app.py got SIGSEGV"),
        (run(job(), job(2, "worker", exit_status=137, signal=9), intact=False), "worker got SIGKILL"),
        (run(job(exit_status=None), intact=False), "ended without exiting"),
        (run(command_status=2), "its command ended with status 2"),
        (run(intact=False), "is incomplete"),
        (run(lost=5), "lost 5 calls"),
        (collection(jobs=[job(exit_status=1)]), "ended with status 1"),
        (fleet(collection(), run(job(exit_status=3))), "ended with status 3"),
        (fleet(collection(), run(command_status=4)), "ended with status 4"),
    ],
)
def test_on_either_side(broken, reason):
    assert reason in refusal(run(), broken, "calls", type="stats").partition("The new run")[2]
    found = compare(broken, run(), Query(type="stats"), "calls", Gate(10))
    assert found.failed and reason in verdict(found).partition("The base run")[2]


def test_a_child_may_end_with_a_status_that_it_had_in_the_base():
    sound, failed = (run(job(), job(2, "grep", exit_status=status)) for status in (0, 1))
    assert not compare(failed, failed, Query(), None, Gate(10)).failed
    assert "grep ended with status 1" in refusal(sound, failed)


def test_a_job_that_lost_its_hooks():
    base, new = (run(job(), job(2, "pay", method)) for method in (Method.HOOKS, Method.OUTSIDE))
    assert "had no hooks in pay" in refusal(base, new)


def test_a_job_that_lacks_the_figure():
    base, new = (run(job(usage={"faults": 9}), job(2, "pay", usage=usage)) for usage in ({"faults": 9}, {}))
    assert "has no faults for pay" in refusal(base, new, "faults", type="task")


def test_lost_events():
    kept = event("read", "f", "/data", took=1, bytes=1)
    assert "lost 7 events" in refusal(traced(kept), traced(kept, event("lost", value=7), intact=False), type="io")


def test_samples_and_system_calls_that_fall_short():
    starved = profiled({"f": 100}, jobs=[sampled_job(cpu=1000 * MS)])
    assert "only 10% of its CPU time" in refusal(profiled({"f": 100}), starved)
    exact, bounds = (profiled(svc={("main:2", "read"): 5}, exact=each) for each in (True, False))
    assert "lower bounds" in refusal(exact, bounds, "count")


def test_no_rows():
    reads, none = traced(event("read", "f", "/data", took=50, bytes=1)), traced(event("exit"), kinds="read exit")
    for base, new, report in ((reads, none, "io"), (none, none, "io"), (profiled(), profiled({}), "profile")):
        with pytest.raises(PexError, match="a pass would mean nothing"):
            compare(base, new, Query(type=report), None, Gate(10))
    assert compare(none, reads, Query(type="io"), None, Gate(10)).failed


LEAKS = "import sys\nfor _ in range(50_000): bytearray(100)\nkept = [bytearray(10**5) for _ in range(int(sys.argv[1]))]"


def test_a_leak_after_the_trace_has_filled(pex):
    definition = pex.define(type="*TRACE", trctype=["*HEAP"], maxstg=1024)
    for name, blocks in (("base", 10), ("new", 100)):
        pex("run", definition, "-q", "--name", name, "--", sys.executable, "-S", "-c", LEAKS, blocks)
    assert "The new run lost" in pex("compare", "base", "new", "--fail-over", "10", status=1).stderr


def test_a_command_that_failed_and_is_not_among_the_jobs(pex):
    (pex.cwd / "app.py").write_text("pass")
    definition = pex.define(type="*STATS", job="app.py")
    for name, status in (("base", 0), ("new", 3)):
        script = f"{sys.executable} -S app.py; exit {status}"
        pex("run", definition, "-q", "--name", name, "--", "sh", "-c", script, status=status)
    result = pex("compare", "base", "new", "--metric", "calls", "--fail-over", "10", status=1)
    assert "The new run failed: its command ended with status 3" in result.stderr


def test_pool_that_terminates_its_workers_passes_unless_it_lost_calls():
    jobs = job(), job(2, "worker", parent=0, exit_status=143, signal=15)
    assert not compare(run(), run(*jobs), Query(type="stats"), "calls", Gate(10)).failed
    assert "is incomplete" in refusal(run(), run(*jobs, intact=False), "calls", type="stats")
    assert "is incomplete" in refusal(run(), run(*jobs, intact=False, lost=1), "calls", type="stats")


@pytest.mark.parametrize(
    ("name", "ending", "reason"),
    [
        ("timeout", {"exit_status": 124}, "timeout ended with status 124"),
        ("grep", {"exit_status": 2}, "grep ended with status 2"),
    ],
)
def test_an_ending_that_the_base_does_not_have(name, ending, reason):
    jobs = job(), job(2, "w", parent=0), job(3, "grep", parent=0, exit_status=1)
    assert reason in refusal(run(*jobs), run(*jobs, job(4, name, parent=0, **ending)), "calls")


def with_static_job(cpu_ms):
    """The first job has 100 ms in its row, and 2 ms of the hooks' cost."""
    return run(job(usage={"cpu": 102 * MS}), job(2, "ws", Method.OUTSIDE, usage={"cpu": cpu_ms * MS}))


@pytest.mark.parametrize("metric", [None, "cum_cpu", "elapsed"])
def test_cpu_time_in_no_procedure(metric):
    reason = refusal(with_static_job(22), with_static_job(419), metric)
    assert "419.0 ms of CPU time in no procedure, and the base 22.0 ms" in reason


@pytest.mark.parametrize(
    ("before", "after", "limit", "fails"),
    [(22, 34, 10, False), (22, 35, 10, True), (22, 80, 50, False), (900, 1100, 10, False), (900, 1200, 10, True)],
)
def test_cpu_time_in_no_procedure_is_judged_against_the_whole_and_noise(before, after, limit, fails):
    assert compare(with_static_job(before), with_static_job(after), Query(), None, Gate(limit)).failed == fails


def test_cpu_time_in_no_procedure_does_not_concern_counts():
    assert not compare(with_static_job(22), with_static_job(419), Query(), "calls", Gate(10)).failed
