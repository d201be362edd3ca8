"""The agent's own threads are no part of an attached job's trace."""

import signal

import psutil
import pytest

from pex.collectors.samples.collector import has_events
from pex.library import Library
from pex.session.process_table import build_process_table
from pex.session.session import Session
from pex.session.since import Since
from tests.collectors.events.traced import Traced


@pytest.mark.skipif(not has_events(), reason="needs perf events")
@pytest.mark.parametrize("is_late", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_neither_attaching_nor_suspending_adds_a_thread(pex, job, is_late):
    definition = pex.define(type="*TRACE", trctype=["*BASIC", "*PRFDTA", "*CALLRTN"], interval=0.1)
    job.popen.send_signal(signal.SIGSTOP if is_late else 0)
    pex("start", "LOOK", definition, "--pid", job.pid)
    job.popen.send_signal(signal.SIGCONT)
    job.await_hooks()
    pex("suspend", "LOOK")
    job("f()")
    pex("resume", "LOOK")
    job.await_hooks()
    pex("stop", "LOOK", "--output", "look.pex")
    trace = Traced(pex.cwd / "look.pex")
    assert [thread.tid for thread in trace.collection.threads] == [job.pid]
    assert trace.of("fork", "exit", "load") == []


def test_the_thread_of_a_suspended_job_is_known_without_its_name(pex, puppet):
    puppet.start("LOOK", "CALLTREE")
    pex("suspend", "LOOK")
    puppet("call_f(1)")
    [watcher] = {thread.id for thread in psutil.Process(puppet.process.pid).threads()} - {puppet.process.pid}
    [process] = build_process_table(Session(Library(pex.library), "LOOK").sites(), [], Since())
    assert process.is_agents_thread(watcher, "python") and not process.is_agents_thread(process.pid, "python")
