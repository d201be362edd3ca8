"""Samples tell why a thread waits, and what its suspended tasks await. Each program's own clocks are the oracle."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report, tree_rows
from pex.model.metrics import WAIT_CAUSES
from tests.collectors.samples.native import PROGRAMS
from tests.collectors.samples.toil import define, run, save
from tests.command import PATIENCE_S, wait_until

CAUSES = {
    "lock": ["on_lock"],
    "network": ["on_recv", "on_poll", "on_epoll"],
    "pipe": ["on_read", "on_select"],
    "sleep": ["on_sleep", "on_timeout"],
    "child": ["on_child"],
}
STUCK = """\
import asyncio
async def fetch_price():
    print(flush=True)
    await asyncio.Event().wait()
async def main():
    await asyncio.gather(fetch_price())
asyncio.run(main())
"""
BLOCKS = """\
import asyncio, time
async def backend():
    began = time.perf_counter()
    await asyncio.sleep(0.4)
    print((time.perf_counter() - began) * 1e3)
async def blocker():
    time.sleep(0.2)
async def main():
    await backend()
    await blocker()
asyncio.run(main())
"""
SYNCS = """\
import os, time
def asleep():
    with open("/proc/thread-self/schedstat") as figures:
        return time.perf_counter() - time.thread_time() - int(figures.read().split()[1]) / 1e9
def sync(file):
    began, end = asleep(), time.thread_time() + 0.5
    while asleep() < began + 0.4 and time.thread_time() < end:
        os.pwrite(file, bytes(1 << 20), 0)
        os.fsync(file)
    print((asleep() - began) * 1e3)
sync(os.open("written", os.O_WRONLY | os.O_CREAT))
"""
GREENLETS = """\
import gevent, time
def burn(seconds):
    for _ in range(20):
        gevent.sleep(0.001)
        end = time.thread_time() + seconds / 20
        while time.thread_time() < end: pass
def heavy(): burn(0.3)
def light(): burn(0.1)
gevent.joinall([gevent.spawn(heavy), gevent.spawn(light)])
"""


def about(milliseconds):
    """On a busy machine the sampler can be late at the start and the end of a wait."""
    return pytest.approx(milliseconds, rel=0.1, abs=120)


def paths(samples, column):
    """For each path of procedures, its own figure."""
    found, path = {}, []
    for row in tree_rows(samples.collection, Query(view="tree")):
        path[row["depth"] :] = [row["procedure"]]
        found[tuple(path)] = row[column]
    return found


def below(figures, *names):
    """The sum over the paths that have these procedures, in this order."""
    return sum(figure for path, figure in figures.items() if (rest := iter(path)) and all(n in rest for n in names))


@pytest.fixture
def asleep():
    """Starts a Python program, and returns once it has printed a line and then fallen asleep."""
    jobs = []

    def start(python, program):
        jobs.append(job := subprocess.Popen([python, "-c", program], stdout=subprocess.PIPE))
        job.stdout.readline()
        wait_until(lambda: Path(f"/proc/{job.pid}/stat").read_text().rpartition(") ")[2][0] == "S")
        return job

    yield start
    for job in jobs:
        job.kill()
        job.communicate(timeout=PATIENCE_S)


@pytest.mark.parametrize("prftype", ["*JOB", pytest.param("*PGM", marks=pytest.mark.slow)])
def test_each_wait_has_its_cause(pex, python, prftype):
    samples = run(pex, python, "-S", PROGRAMS / "waits_for_each_cause.py", keys={"prftype": prftype})
    measured = json.loads(samples.process.stdout)
    by_thread = pex.report(samples.path, "--by", "thread")["rows"]

    def sampled(thread, *causes):
        return sum(row[f"wait_{cause}_samples"] for row in by_thread if row["thread"] == thread for cause in causes)

    for cause, functions in CAUSES.items():
        for function in functions:
            warm_up = 50 * (cause == "sleep")
            assert sampled(function, cause, "gil") == about(measured[function][0] + warm_up), function
            assert sampled(function, cause) > 0.5 * measured[function][0], function
    asleep_ms, queued_ms = measured["on_gil"]
    # The threads also wait for the GIL before and after the function, where the program measures nothing.
    for_gil, for_processor = (samples.ms("on_gil", f"wait_{cause}_samples") for cause in ("gil", "runqueue"))
    assert for_gil + for_processor == pytest.approx(asleep_ms + queued_ms, rel=0.25)
    assert for_gil == pytest.approx(asleep_ms, rel=0.35)
    assert sampled("on_gil", "lock", "network", "pipe", "child", "disk") < 0.05 * asleep_ms
    tasks = pex.report(samples.path, "--type", "task", "--by", "thread")["rows"]
    assert [row["wait_lock_us"] / 1000 for row in tasks if row["thread"] == "on_lock"] == [
        about(sampled("on_lock", "lock"))
    ]
    for row in tasks + pex.report(samples.path, "--type", "task")["rows"]:
        assert sum(row[f"wait_{cause}_us"] for cause in WAIT_CAUSES) == pytest.approx(row["wait_us"], abs=1)
    ranked = pex.report(samples.path, "--type", "waits")["rows"]
    assert next(row["cause"] for row in ranked if row["procedure"] == "on_recv") == "network"
    for row in samples.rows:
        assert sum(row[f"wait_{cause}_samples"] for cause in WAIT_CAUSES) == row["wait_samples"]


def test_a_wait_for_a_file_is_for_the_disk(pex):
    samples = run(pex, sys.executable, "-Sc", SYNCS)
    if (asleep_ms := float(samples.process.stdout)) < 200:
        pytest.skip("This file system does not make a writer wait.")
    assert samples.ms("sync", "cum_wait_disk_samples") == pytest.approx(asleep_ms, rel=0.4)
    assert {samples.ms("sync", f"cum_wait_{cause}_samples") for cause in ("gil", "network", "pipe", "child")} == {0}


def test_a_sleep_keeps_its_cause_after_a_stop(pex, asleep):
    """The kernel then reports restart_syscall in place of the call."""
    job = asleep(sys.executable, "import select; print(flush=True); select.poll().poll(600_000)")
    job.send_signal(signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{job.pid}/stat").read_text())
    job.send_signal(signal.SIGCONT)
    pex("start", "LOOK", define(pex), "--pid", job.pid)
    wait_until(lambda: save(pex, "snapshot").ms("<module>", "cum_wait_sleep_samples") > 20)


@pytest.mark.every_python
def test_a_task_stands_below_the_one_that_awaits_it(pex, python):
    assert_awaits(pex, python, "asyncio")


@pytest.mark.slow
def test_tasks_under_uvloop(pex):
    pytest.importorskip("uvloop")
    assert_awaits(pex, sys.executable, "uvloop")


def assert_awaits(pex, python, loop):
    samples = run(pex, python, PROGRAMS / "awaits_in_each_way.py", loop)
    measured, awaits = json.loads(samples.process.stdout), paths(samples, "await_samples")
    for way, ms in measured.items():
        assert below(awaits, "main", way, "nap", "sleep") == samples.awaited(ms, 1 + (way == "by_gather")), way
    assert samples.ms("by_gather", "cum_await_samples") == samples.awaited(measured["by_gather"] / 2)
    assert below(paths(samples, "samples"), "main", "delegates", "compute") > 0.8 * samples.ms("compute") > 0
    halves = [
        pex.report(samples.path, "--flat", *half, "--match", "nap") for half in (("--to", "0.9s"), ("--from", "0.9s"))
    ]
    in_halves = sum(row["cum_await_samples"] for half in halves for row in half["rows"])
    assert in_halves == samples.ms("nap", "cum_await_samples")


@pytest.mark.parametrize("prftype", ["*JOB", pytest.param("*PGM", marks=pytest.mark.slow)])
def test_a_stuck_task_is_seen_in_a_job_that_never_runs(pex, python, asleep, prftype):
    job = asleep(python, STUCK)
    pex("start", "LOOK", define(pex, prftype=prftype), "--pid", job.pid)
    wait_until(lambda: save(pex, "snapshot").info["wait_samples"] > 100)
    samples = save(pex)
    assert samples.ms("Event.wait", "await_samples") == samples.awaited(samples.info["wait_samples"])
    if prftype == "*JOB":
        assert below(paths(samples, "await_samples"), "main", "fetch_price") == samples.awaited(
            samples.info["wait_samples"]
        )


@pytest.mark.parametrize("prftype", ["*JOB", pytest.param("*PGM", marks=pytest.mark.slow)])
def test_the_default_report_leads_with_awaits_and_what_blocked_the_loop(pex, prftype):
    (program := pex.cwd / "blocks.py").write_text(BLOCKS)
    samples = run(pex, sys.executable, program, keys={"prftype": prftype})
    awaited, blocked = build_report(samples.collection, Query(screen=20)).preface
    assert {row["procedure"]: row["cum_await_us"] / 1000 for row in awaited.rows}["backend"] == samples.awaited(
        float(samples.process.stdout)
    )
    assert [(row["procedure"], row["cause"]) for row in blocked.rows] == [("blocker", "sleep")]
    assert "What tasks awaited" in pex.in_process("report", samples.path)


@pytest.mark.slow
def test_a_part_of_thousands_of_tasks_stands_for_all(pex, python):
    samples = run(pex, python, PROGRAMS / "crowd_of_tasks.py", 3000, 2)
    measured = json.loads(samples.process.stdout)
    for kind, error in {"many": 0.15, "few": 0.25, "brief": 0.5}.items():
        assert samples.ms(kind, "cum_await_samples") == pytest.approx(measured[kind], rel=error), kind


@pytest.mark.slow
def test_a_running_greenlet_has_its_own_stack(pex):
    pytest.importorskip("gevent")
    samples = run(pex, sys.executable, "-c", GREENLETS)
    samples.assert_burned(heavy=300, light=100)
    assert not [
        path
        for path in paths(samples, "samples")
        if "burn" in path and len({"heavy", "light", "<module>"} & {*path}) != 1
    ]


@pytest.mark.every_python
def test_a_wait_for_a_child_with_a_time_limit(pex, python):
    program = "import subprocess; subprocess.run(['sleep', '0.3'], timeout=60)"
    rows = pex.collect(python, "-c", program, definition=pex.define(type="*PROFILE", prftype="*JOB")).rows(
        "--type", "waits"
    )
    causes = {row["cause"] for row in rows if row["program"] != "sleep" and row["kind"] == "python"}
    assert ("child" in causes, "sleep" in causes) == (True, False)
