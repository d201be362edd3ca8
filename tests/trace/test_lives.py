"""The starts and ends of processes and threads, libraries, and signals."""

import os

from tests.trace.traced import PROGRAMS, Traced

OF_LIVES = ["*FORK", "*EXEC", "*EXIT", "*LOAD", "*SIGNAL"]


def test_a_c_program(traced, built):
    program = built(str(PROGRAMS / "lives.c"), "gcc -O2", "-ldl")
    trace = traced(program, status=3, basevt=OF_LIVES, pgmevt="*CALL")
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
    pex("start", "LIVES", pex.define(type="*TRACE", basevt=OF_LIVES), "--pid", puppet.process.pid)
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
