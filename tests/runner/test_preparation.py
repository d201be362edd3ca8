"""The wait for a plan is not the job's elapsed time."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pex.abi.session import Control, JournalKind
from pex.records.reader import read_collection
from pex.runner.collection.preparation import preparing_ns
from pex.session.process_table import build_process_table
from pex.session.since import Since
from tests.runner.test_quick_jobs import TIMELINE, entry

SLOW_PLANNER = """
import time
from pex.cli.main import main
from pex.runtimes.native import requests

def plan_for(*arguments, real=requests.plan_for, **options):
    time.sleep(0.5)
    return real(*arguments, **options)

requests.plan_for = plan_for
main()
"""
SLEEPS = "#include <unistd.h>\nint main(void) { return usleep(100000); }"


def test_a_job_and_its_waiting_parent_leave_it_out(pex):
    subprocess.run(["gcc", "-xc", "-", "-o", pex.cwd / "sleeps"], input=SLEEPS, text=True, check=True)
    command = ["sh", "-c", "date +%s%N; ./sleeps; date +%s%N"]
    result = pex.plainly(sys.executable, "-c", SLOW_PLANNER, "run", "CALLTREE", "-q", "-o", "a.pex", "--", *command)
    began, ended = map(int, result.stdout.split())
    made = read_collection(pex.cwd / "a.pex")
    shell, job = (next(job for job in made.jobs if job.name == name) for name in ("sh", "sleeps"))
    assert 0.1e9 <= job.usage["elapsed"] <= ended - began - 0.45e9
    assert 0.09e9 <= job.usage["wait"] == job.usage["elapsed"] - job.usage["cpu"]
    assert 0 < shell.preparing_ns <= sum(child.preparing_ns for child in made.jobs if child is not shell)
    assert (
        job.usage["elapsed"] < shell.usage["elapsed"] <= made.elapsed_ns < shell.usage["elapsed"] + shell.preparing_ns
    )
    assert shell.joined_ns < job.joined_ns < job.end_ns < shell.end_ns


def life(pid, began, ended, reaped, *, cpu_ns=0, is_answered=True):
    """A child of job 1 that waits for the runner in its first 30 ticks."""
    return [
        (JournalKind.JOB_FORKED, pid, began, {"parent": 1}),
        (JournalKind.JOB_WAITING, pid, began, {"cpu_ns": 5}),
        *[(JournalKind.JOB_ANSWERED, pid, began + 30, {"cpu_ns": 5 + cpu_ns})] * is_answered,
        *[(JournalKind.JOB_EXITING, pid, ended, {})] * is_answered,
        (JournalKind.JOB_REAPED, pid, reaped, {}),
    ]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param(life(2, 10, 50, 50) + life(3, 60, 100, 100), [60, 30, 30], id="in turn"),
        pytest.param(life(2, 10, 50, 50) + life(3, 20, 100, 100), [0, 30, 30], id="side by side"),
        pytest.param(life(2, 10, 50, 70), [10, 30], id="the parent comes late"),
        pytest.param(life(2, 10, 50, 50, cpu_ns=25), [5, 5], id="other threads compute"),
        pytest.param(life(2, 10, 25, 25, is_answered=False), [15, 15], id="killed while it waits"),
    ],
)
def test_who_has_waited(events, expected):
    events = sorted([(JournalKind.JOB_BEGAN, 1, 1, {}), *events], key=lambda event: event[2])
    journal = b"".join(entry(kind, pid, ticks, **more) for kind, pid, ticks, more in events)
    processes = build_process_table(
        [SimpleNamespace(uid=os.geteuid(), control=Control, read_journal=lambda _: journal)], [], Since()
    )
    assert list(map(preparing_ns(processes, TIMELINE, 200).get, processes)) == expected
