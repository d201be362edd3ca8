"""Coroutines and greenlets: their await time, where their tasks stand, and the tables that lead the report."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
from pytest import approx

from tests.command import PEX, PROGRAMS
from tests.sanitized import unless_sanitized

copies_stacks = unless_sanitized("a greenlet's stack is copied away without the marks that tell its frames' bounds")
SCHEDULERS = ["asyncio", pytest.param("gevent", marks=copies_stacks)]


def own_paths(outcome, program):
    """The tree's rows of the program's own functions, by their paths with only those in them."""
    rows, path = {}, []
    for row in outcome.rows("--tree"):
        path[row["depth"] :] = [row["procedure"] * (row["program"] == program)]
        if path[-1]:
            assert rows.setdefault("/".join(filter(None, path)), row) is row
    return rows


def suspended_or_queued(row):
    """A pause that is preempted once its timer is set is suspended for so much less."""
    return row["cum_await_us"] + row["cum_wait_runqueue_us"]


def check_awaits(outcome):
    """A call's time by the program's clock is its await time and its thread time."""
    own = {row["procedure"]: row for row in outcome.flat if row["program"] == "awaiting.py"}
    removed_us = outcome.header["overhead_removed_us"]
    for name, took_us in json.loads(outcome.process.stdout).items():
        row = own[name]
        assert row["cum_await_us"] <= took_us * 1.01 + 1000, name
        assert row["cum_await_us"] + row["cum_elapsed_us"] >= took_us * 0.99 - removed_us, name
    least = {"slow_await": 57_000, "fans_out": 48_000, "part": 6 * 48_000, "rows": 27_000, "never_answers": 1}
    assert [name for name, us in least.items() if suspended_or_queued(own[name]) < us * 0.7] == []
    assert own["slow_await"]["cum_await_us"] == approx(own["backend"]["cum_await_us"], abs=1)
    assert [own[name]["inline_await_us"] for name in ("main", "slow_await", "reads_rows", "rows")] == [0] * 4
    assert [own[name]["cum_await_us"] for name in ("blocker", "numbers", "<module>")] == [0] * 3
    assert own["blocker"]["cum_wait_us"] > 29_000
    parts = ("slow_await", "fans_out", "reads_rows", "gives_up")
    assert sum(own[name]["cum_await_us"] for name in parts) <= own["main"]["cum_await_us"] + 1
    assert own["main"]["cum_await_us"] < outcome.header["elapsed_us"]
    assert [own[name]["calls"] for name in ("slow_await", "part", "rows", "relay")] == [3, 6, 1, 301]


@pytest.mark.every_python
def test_await_time_and_the_places_of_tasks(pex, python):
    outcome = pex.collect(python, PROGRAMS / "awaiting.py", "asyncio")
    check_awaits(outcome)
    paths = own_paths(outcome, "awaiting.py")
    assert paths["<module>/main/fans_out/side_by_side/part"]["calls"] == 6
    assert [(path, row["calls"]) for path, row in paths.items() if path.endswith("relay")] == [
        ("<module>/main/start/relay", 301)
    ]
    assert paths["<module>/main/fans_out"]["cum_await_us"] == outcome["fans_out"]["cum_await_us"]
    assert paths["<module>/main/fans_out"]["cum_cpu_us"] > outcome["part"]["cum_cpu_us"]
    everything = sum(row["inline_elapsed_us"] for row in outcome.flat)
    assert sum(row["cum_elapsed_us"] for row in outcome.rows("--tree") if not row["depth"]) == approx(everything)


@pytest.mark.slow
@pytest.mark.parametrize("loop", ["uvloop", "trio"])
def test_other_event_loops(pex, loop):
    outcome = pex.collect(sys.executable, PROGRAMS / "awaiting.py", loop)
    check_awaits(outcome)
    assert own_paths(outcome, "awaiting.py")["<module>/main/fans_out/side_by_side/part"]["calls"] == 6


@pytest.mark.slow
def test_await_time_with_no_paths(pex, python):
    outcome = pex.collect(python, PROGRAMS / "awaiting.py", "asyncio", definition="MYSTATS")
    check_awaits(outcome)
    assert "What tasks awaited" in pex.in_process("report", outcome.collection)


def test_the_default_report_leads_with_awaits_and_blocking_calls(pex):
    outcome = pex.collect(sys.executable, PROGRAMS / "blocks_loop.py")
    _, awaits, blocking, tree, *_ = pex.in_process("report", outcome.collection).split("\n\n")
    assert (awaits.startswith("What tasks awaited"), tree.startswith("Call tree")) == (True, True)
    assert re.search(r" handler .*\n.*└─ fetches_rates .*\n.*└─ sleep ", awaits)
    assert "call_next" not in awaits
    assert re.search(r" sleep .* reads_config ", blocking)
    assert re.search(r" CPU .* scores ", blocking)
    assert not re.search(r" CPU .* (burn|takes_turns) |select", blocking)


@pytest.mark.slow
def test_a_trigger_takes_in_the_tasks_that_it_starts(pex, python):
    definition = pex.define(type="*STATS", dtaorg="*HIER", trigger="*ALL *ALL fans_out")
    outcome = pex.collect(python, PROGRAMS / "awaiting.py", "asyncio", definition=definition)
    paths = own_paths(outcome, "awaiting.py")
    assert {path: row["calls"] for path, row in paths.items() if not path.endswith(("note", "<listcomp>"))} == {
        "fans_out": 1,
        "fans_out/side_by_side": 1,
        "fans_out/side_by_side/part": 6,
    }
    assert 0 < outcome["fans_out"]["cum_await_us"] < outcome["part"]["cum_await_us"]


@pytest.mark.slow
def test_a_coroutines_return_has_the_time_since_its_call(pex, python):
    definition = pex.define(type="*TRACE", trctype="*CALLRTN", pgm="awaiting.py")
    outcome = pex.collect(python, PROGRAMS / "awaiting.py", "asyncio", definition=definition)
    events = outcome.rows("--type", "trace", "--match", "part", "--match", "slow_await")
    assert {row["address"] for row in events} == {None}
    for name, calls in (("part", 6), ("slow_await", 3)):
        began = [row["time_us"] for row in events if (row["procedure"], row["event"]) == (name, "call")]
        ends = [row for row in events if (row["procedure"], row["event"]) == (name, "return")]
        assert sorted(row["time_us"] - row["duration_us"] for row in ends) == approx(began, abs=0.01)
        assert len(began) == calls


@copies_stacks
@pytest.mark.parametrize(
    ("definition", "options"),
    [("CALLTREE", []), *(pytest.param(each, ["traced"], marks=pytest.mark.slow) for each in ("CALLTREE", "MYSTATS"))],
)
def test_each_greenlet_has_its_own_stack_and_time(pex, definition, options):
    collect = pex.unnoticed if options else pex.collect
    outcome = collect(sys.executable, PROGRAMS / "switching.py", *options, definition=definition)
    truth = json.loads((pex.cwd / "truth.json").read_text())
    for name in ("heavy", "light"):
        row = outcome[name]
        assert row["cum_cpu_us"] == approx(truth["cpu"][name], abs=0.2 * truth["cpu"]["heavy"])
        assert 20 * 500 < row["cum_await_us"] <= truth["suspended"][name] * 1.01
    outcome.assert_whole()
    if definition == "CALLTREE":
        paths = own_paths(outcome, "switching.py")
        assert [paths[f"<module>/main/{name}/turn"]["calls"] for name in ("heavy", "light")] == [20, 20]
        assert max(path.count("relay") for path in paths) <= 3
        assert outcome["main"]["cum_await_us"] < outcome.header["elapsed_us"]


@copies_stacks
@pytest.mark.slow
def test_a_return_in_a_greenlet_has_the_time_since_its_call(pex):
    definition = pex.define(type="*TRACE", trctype="*CALLRTN", pgm="switching.py")
    outcome = pex.collect(sys.executable, PROGRAMS / "switching.py", definition=definition)
    events = outcome.rows("--type", "trace", "--match", "turn", "--event", "call,return")
    began = [row["time_us"] for row in events if row["event"] == "call"]
    ends = sorted(row["time_us"] - row["duration_us"] for row in events if row["event"] == "return")
    assert (len(began), ends) == (40, approx(began, abs=0.01))


@contextmanager
def stuck(pex, *command):
    with subprocess.Popen(command, cwd=pex.cwd, env=pex.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout.readline() == b"ready\n"
        yield job


def ask(job):
    """The job answers with its greenlets' trace function."""
    job.stdin.write(b"?")
    job.stdin.flush()
    assert job.stdout.readline() == b"None\n"


def check_stuck(outcome, least_s):
    """Three tasks were suspended for so long at least, and no longer than the session lasted."""
    assert 3e6 * least_s <= outcome["quote"]["cum_await_us"] <= 3.001 * outcome.header["elapsed_us"]
    assert outcome["fetch_price"]["cum_await_us"] == approx(outcome["quote"]["cum_await_us"], rel=0.2)
    assert outcome["quote"]["inline_await_us"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("definition", ["CALLTREE", "MYSTATS"])
@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_kill_loses_no_await_time(pex, scheduler, definition):
    command = [sys.executable, PROGRAMS / "stuck_tasks.py", scheduler]
    with stuck(pex, PEX, "run", definition, "--quiet", "--output", "killed.pex", "--", *command) as runner:
        time.sleep(0.3)
        [job] = [each for each in psutil.Process(runner.pid).children() if each.cmdline()[1:2] == [str(command[1])]]
        job.send_signal(signal.SIGKILL)
    check_stuck(pex.outcome("killed.pex"), 0.25)


def check_attaching(pex, python, scheduler):
    with stuck(pex, python, PROGRAMS / "stuck_tasks.py", scheduler) as job:
        pex("start", "LOOK", "CALLTREE", "--pid", job.pid)
        ask(job)
        time.sleep(0.2)
        pex("snapshot", "LOOK", "--output", "early.pex")
        ask(job)
        pex("suspend", "LOOK")
        ask(job)
        pex("resume", "LOOK")
        ask(job)
        time.sleep(0.2)
        pex("stop", "LOOK")
        ask(job)
    assert job.returncode == 0
    early, whole = pex.outcome("early.pex"), pex.outcome("LOOK")
    check_stuck(early, 0.2)
    check_stuck(whole, early["quote"]["cum_await_us"] / 3e6 + 0.15)
    assert 0.35e6 < whole["answers"]["cum_await_us"] < whole.header["elapsed_us"]
    assert whole["answers"]["cum_wait_us"] < whole["answers"]["cum_await_us"] / 2


@pytest.mark.slow
def test_tasks_that_were_suspended_before_the_attach(pex, python):
    check_attaching(pex, python, "asyncio")


@copies_stacks
@pytest.mark.slow
def test_greenlets_that_were_suspended_before_the_attach(pex):
    check_attaching(pex, sys.executable, "gevent")


@copies_stacks
def test_finding_suspended_greenlets_runs_none_of_their_code(pex):
    process = pex.plainly(sys.executable, PROGRAMS / "watchful_greenlet.py")
    assert (process.returncode, process.stdout) == (0, "[]\n"), process.stderr


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"dtaorg": "*FLAT"}, {"pgm": "task_hazards.py"}, {"builtins": True}], ids=str)
def test_coroutines_in_unusual_places(pex, python, keys):
    """A suspension whose end was missed would outlast its call."""
    definition = pex.define(**{"type": "*STATS", "dtaorg": "*HIER", **keys})
    outcome = pex.collect(python, PROGRAMS / "task_hazards.py", definition=definition)
    naps = [row for row in outcome.flat if row["procedure"].startswith("naps_")]
    assert (len(naps), outcome.process.stdout, outcome.process.stderr) == (8, "done\n", "")
    for row in naps:
        assert 0 < row["cum_await_us"] <= row["max_us"] * 1.05, row["procedure"]
        assert suspended_or_queued(row) > 35_000, row["procedure"]
    assert [outcome[name]["inline_await_us"] for name in ("delegates", "holds", "Wrapped.__await__")] == [0, 0, 0]
