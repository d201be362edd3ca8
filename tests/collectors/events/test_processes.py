"""The starts and ends of processes and threads, libraries, and signals."""

import os
import re
import signal
from subprocess import PIPE, Popen

import psutil
import pytest

from pex.process.exit_signals import ExitSignals
from pex.process.observation import Observation
from pex.process.procfs import read_stat
from tests.collectors.events.traced import PROGRAMS, Traced

OF_PROCESSES = ["*FORK", "*EXEC", "*EXIT", "*LOAD", "*SIGNAL"]


def test_a_c_program(traced, built):
    program = built(PROGRAMS / "processes.c", "gcc -O2", "-ldl")
    trace = traced(program, status=3, basevt=OF_PROCESSES, pgmevt="*CALL")
    parent, *children = (job.pid for job in trace.collection.jobs)
    forks = [(event.pid, event.procedure, event.value) for event in trace.of("fork", object="process")]
    assert forks == [(parent, way, child) for way, child in zip(("forks", "vforks", "spawns"), children, strict=True)]
    true = os.path.realpath("/bin/true")
    execs = [(event.pid, event.object) for event in trace.of("exec")]
    assert execs == [(parent, str(program)), (children[1], true), (children[2], true)]
    exits = [(event.pid, event.value) for event in trace.of("exit", object="process")]
    assert exits == [*zip(children, (7, 0, 0), strict=True), (parent, 3)]

    (start,), (end,) = trace.of("fork", object="thread"), trace.of("exit", object="thread")
    (inside,) = trace.of("call", procedure="in_thread")
    assert (start.procedure, start.tid) == ("starts_thread", parent)
    assert start.value == inside.tid == end.tid
    assert start.time_ns < inside.time_ns < end.time_ns

    loads = [(os.path.basename(event.object), event.procedure) for event in trace.of("load", pid=parent)]
    assert ("libc.so.6", None) in loads
    assert [cause for name, cause in loads if name == "libresolv.so.2"] == ["loads", "loads"]
    assert not [name for name, _ in loads if "pex" in name]

    assert [event.procedure for event in trace.of("signal", object="SIGUSR1")] == ["raises"]
    assert len(trace.of("signal", object="SIGALRM")) == 200


def test_a_running_python(pex, puppet):
    puppet.start("FIRST", "MYSTATS")
    pex("stop", "FIRST", "--discard")
    puppet("note_signals(signal.SIGUSR1)")
    pex("start", "LIVES", pex.define(type="*TRACE", basevt=OF_PROCESSES), "--pid", puppet.process.pid)
    puppet("[os.kill(os.getpid(), signal.SIGUSR1), in_child(1), start_held_thread(), release.set()]")
    puppet("__import__('ctypes').CDLL('libresolv.so.2') and None")
    pex("stop", "LIVES", "--output", "lives.pex")
    puppet("os.kill(os.getpid(), signal.SIGUSR1)")
    assert puppet("signals_received()") == [10, 10]
    trace = Traced(pex.cwd / "lives.pex")
    assert [event.object for event in trace.of("signal")] == ["SIGUSR1"]
    assert [(event.object, event.procedure) for event in trace.of("fork")] == [
        ("process", "in_child"),
        ("thread", "Thread.start"),
    ]
    assert "libresolv.so.2" in [os.path.basename(event.object) for event in trace.of("load")]
    assert not [event for event in trace.of("load", "exec") if "libc.so" in event.object]


@pytest.mark.usefixtures("start_job")
def test_an_attached_program_that_crashes(pex, built):
    with Popen([built(PROGRAMS / "serves.c")], stdin=PIPE, stdout=PIPE) as job:
        job.stdout.readline()
        name = psutil.Process(job.pid).name()
        pex("start", "WATCH", "CALLTRACE", "--pid", job.pid)
        job.send_signal(signal.SIGSEGV)
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        pex("stop", "WATCH", "--output", "watch.pex")
    trace = Traced(pex.cwd / "watch.pex")
    assert [(job.name, job.signal) for job in trace.collection.jobs] == [(name, signal.SIGSEGV)]
    assert trace.events[-1].object == "SIGSEGV"
    assert "  main  serves.c" in pex.in_process("report", trace.path)


@pytest.mark.skipif(tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 15), reason="needs Linux 6.15")
def test_the_signal_of_a_job_that_was_reaped():
    with Popen(["cat"], stdin=PIPE) as job:
        observation, exit_signals = Observation.first(job.pid, read_stat(job.pid), 0), ExitSignals()
        observation.is_chosen = True
        exit_signals.expect([observation])
        job.kill()
    assert exit_signals.signal_of(observation) == signal.SIGKILL
    exit_signals.expect([])
    assert exit_signals.signal_of(observation) is None
