"""The counts of a launched command, against strace's and against what the programs are known to do."""

import os
import sys
from collections import Counter
from pathlib import Path

import pytest

from pex.symbols.elf.file import Elf
from tests.collectors.syscalls.counts import by_strace, counted, steady
from tests.command import PROGRAMS
from tests.pythons import supported_pythons
from tests.runtimes.native.toolchain import need
from tests.sanitized import unless_sanitized

ASKS = Path(__file__).with_name("programs") / "asks.py"
ASKS_IN_THREAD = ASKS.with_name("asks_in_thread.py")
FAMILY = {"getuid": 2000, "getgid": 300, "getpgrp": 7}


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("-static",)], ids=["dynamic", "static"])
def test_the_tracepoint_agrees_with_strace(pex, tracepoint, counting, program, options):
    family = program("family.c", *options)
    report = pex.report(pex.unnoticed(family, definition=counting).collection, "--type", "svc")
    assert steady({row["svc"]: row["count"] for row in report["rows"]}) == steady(by_strace(pex, family))
    assert all(row["exact"] for row in report["rows"])


def test_a_python_job_agrees_with_strace(pex, tracepoint, counting):
    command = sys.executable, "-I", "-S", ASKS
    ours, theirs = counted(pex.collect(*command, definition=counting)), by_strace(pex, *command)
    for counts in ours, theirs:  # These depend on where memory was put.
        for name in "brk", "mmap", "munmap":
            counts.pop(name, None)
    assert steady(ours) == steady(theirs)


@unless_sanitized("the runtime makes system calls of its own")
def test_without_privilege_the_counts_are_labelled_lower_bounds(pex, counting, program):
    family = program("family.c")
    unprivileged = [need("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    errors = pex("run", counting, "--", family, under=unprivileged).stderr
    report = pex.report("--type", "svc")
    if report["rows"][0]["exact"]:
        pytest.skip("every user may use the tracepoints here")
    assert "only those of the C library" in errors.splitlines()[0] and "sudo" in errors.splitlines()[0]
    (warning,) = (each for each in report["warnings"] if "system calls" in each.lower())
    assert "lower bound" in warning and "sudo" in warning
    ours, theirs = steady({row["svc"]: row["count"] for row in report["rows"]}), steady(by_strace(pex, family))
    assert ours <= theirs
    for name in (*FAMILY, "rt_sigaction", "clone", "vfork", "wait4"):
        assert ours[name] == theirs[name] > 0


@unless_sanitized("the runtime calls sigaltstack before the agent passes _exit on")
def test_where_perf_events_are_forbidden_the_timer_adds_no_calls(pex, counting, program, forbidden):
    command = program("two_callers.c"), "1000"
    ours = steady(counted(pex.collect(*command, definition=counting, under=forbidden)))
    assert (ours.pop("getppid"), ours.pop("write")) == (300_000, 200)
    assert ours <= by_strace(pex, command[0])


@pytest.mark.parametrize("prftype", ["*PGM", "*JOB"])
def test_calls_go_to_their_callers(pex, method, program, prftype):
    callers = program("two_callers.c")
    outcome = pex.collect(callers, definition=pex.define(type="*PROFILE", prftype=prftype, svc=True))
    rows = outcome.rows("--type", "svc", "--by", "procedure", "--match", "getppid", "--match", "write")
    assert {(row["svc"], row["module"], row["procedure"]): row["count"] for row in rows} == {
        ("getppid", "two_callers.c", "ask"): 300,
        ("write", "two_callers.c", "tell"): 200,
    }
    (ask,) = (function for function in Elf(callers).functions if function.name == "ask")
    assert counted(outcome, "--range", f"{ask.address:#x}-{ask.address + ask.size - 1:#x}") == {"getppid": 300}


def test_hooks_charge_calls_to_python_statements(pex, counting):
    pex.env["PEXPLORE_SVC"] = "agent"
    pythons = supported_pythons()
    each = 'for python; do "$python" -I -S "$0" || exit; done'
    outcome = pex.collect("sh", "-c", each, ASKS_IN_THREAD, *pythons, definition=counting)
    found = Counter()
    for row in outcome.rows("--type", "svc", "--by", "statement", "--match", "getpgrp", "--match", "getsid"):
        found[row["svc"], row["module"], row["procedure"], row["line"]] += row["count"]
    assert found == {
        ("getpgrp", "__main__", "спроси", 7): 300 * len(pythons),
        ("getsid", "__main__", "tell", 12): 200 * len(pythons),
    }


def test_each_job_and_thread_has_its_own(pex, method, counting, program):
    outcome = pex.collect(program("family.c"), definition=counting)
    rows = outcome.rows("--type", "svc", "--by", "thread")
    assert [row["count"] for row in rows if row["svc"] == "getuid"][:4] == [500] * 4
    assert [row["count"] for row in rows if row["svc"] == "getgid"][:3] == [100] * 3
    assert len(outcome.jobs) == 6
    for job in outcome.jobs:
        assert job["svc_calls"] == sum(row["count"] for row in rows if row["pid"] == job["pid"]) > 0


@unless_sanitized("the runtime adds to the peak memory")
def test_a_short_job_has_all_its_figures(pex, method, counting, program):
    parent, child = sorted(
        pex.collect(program("consumes.c"), definition=counting).jobs, key=lambda job: job["ppid"] or 0
    )
    figures = "sync_io", "read_bytes", "async_io", "write_bytes", "exit_status"
    assert [child[name] for name in figures] == [3, 3000, 5, 500, 7]
    assert parent["peak_memory_bytes"] < 10e6 and 49e6 < child["peak_memory_bytes"] < 60e6
    assert parent["write_bytes"] == 0
    assert min(child["cpu_us"], child["elapsed_us"], child["faults"]) > 0 and child["wait_us"] >= 0


def test_a_killed_job_keeps_its_counts(pex, method, counting):
    script = "import os\nfor _ in range(1000): os.getppid()\nos.kill(os.getpid(), 9)"
    outcome = pex.collect(sys.executable, "-I", "-S", "-c", script, definition=counting, status=137)
    assert counted(outcome)["getppid"] == 1000


@unless_sanitized("a cancelled thread leaves the frames that it unwound marked as out of bounds")
def test_cancellation_and_signals_pass_through_the_hooks(pex, counting, program):
    pex.env["PEXPLORE_SVC"] = "agent"
    assert pex.unnoticed(program("cancels.cpp"), definition=counting).process.stdout == "100 destroyed\n"


def test_what_cannot_be_honoured_is_refused(pex, counting):
    assert "tracepoint or agent" in pex("run", counting, "--", "true", env={"PEXPLORE_SVC": "x"}, status=2).stderr
    assert (
        "Leave out `svc`"
        in pex.plainly(sys.executable, "-c", f"import pex\nwith pex.collect({counting!r}): pass").stderr
    )
    assert not list(pex.library.glob("sessions/*"))


def test_a_job_maps_only_the_slots_in_use(pex, counting, built):
    pex.env["PEXPLORE_SVC"] = "agent"
    outcome = pex.collect(built(PROGRAMS / "calls_in_little_room.c"), 1, definition=counting)
    assert 0 < int(outcome.process.stdout) < 256
