"""The counts of a job that was running before the session."""

import subprocess

import psutil
import pytest

from tests.collectors.syscalls.counts import counted
from tests.command import wait_until

FOR_EACH_REQUEST = {"getuid": 100, "getgid": 20, "getpgrp": 3, "clone": 1}


@pytest.fixture
def job(program):
    with subprocess.Popen(
        [program("on_request.c")], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        await_answer(process)
        yield process


def request(job):
    job.stdin.write(b"\n")
    await_answer(job)


def await_answer(job):
    assert job.stdout.read(1)
    wait_until(lambda: psutil.Process(job.pid).status() == psutil.STATUS_SLEEPING)


@pytest.mark.slow
def test_old_and_new_threads_and_children_count_unless_suspended(pex, tracepoint, counting, job):
    request(job)
    pex("start", "LOOK", counting, "--pid", job.pid)
    request(job)
    pex("suspend", "LOOK")
    request(job)
    pex("resume", "LOOK")
    request(job)
    pex("stop", "LOOK")
    request(job)
    counts = counted(pex.outcome("LOOK"))
    assert {name: counts[name] for name in FOR_EACH_REQUEST} == {
        name: 2 * count for name, count in FOR_EACH_REQUEST.items()
    }


def test_without_the_tracepoint_only_reads_and_writes_count(pex, counting, job):
    started = pex("start", "LOOK", counting, "--pid", job.pid, env={"PEXPLORE_SVC": "agent"})
    assert "only reads and writes" in started.stderr
    request(job)
    pex("stop", "LOOK")
    assert counted(pex.outcome("LOOK")) == {"read-family": 11, "write-family": 1}
