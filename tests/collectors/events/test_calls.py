"""Calls, returns and exceptions, in order."""

import sys
from collections import Counter

import pytest

from tests.collectors.events.traced import PROGRAMS, Traced
from tests.command import PROGRAMS as COMMON_PROGRAMS


def told(events):
    return [" ".join(filter(None, [event.event, event.procedure, event.object])) for event in events]


@pytest.mark.every_python
def test_python_story(traced, python):
    trace = traced(python, PROGRAMS / "story.py", status=137, pgm="story")
    parent = trace.collection.jobs[0].pid
    assert told(trace.of(tid=parent)) == [
        *["call <module>", "call main", "call down", "call down", "return down", "return down"],
        *["call steps", "yield steps", "resume steps", "yield steps", "resume steps", "return steps"],
        *["call passes_it_on", "call raises", "exception raises KeyError", "exception passes_it_on KeyError"],
        *["call sleeps", "return sleeps", "call dies"],
    ]
    entry, leaving = trace.of(procedure="sleeps")
    assert leaving.duration_ns >= 50e6
    assert leaving.duration_ns == pytest.approx(leaving.time_ns - entry.time_ns, abs=2)
    assert [event.time_ns for event in trace.events] == sorted(event.time_ns for event in trace.events)

    child = trace.of("call", procedure="in_child")[0]
    assert (child.pid, child.stack) == (trace.collection.jobs[1].pid, ["<module>", "main", "in_child"])
    assert leaving.time_ns < child.time_ns < trace.of("call", procedure="stays")[0].time_ns
    death = trace.events[-1]
    assert (death.event, death.object, death.pid, death.tid) == ("signal", "SIGKILL", parent, None)
    assert ["<module>", "main", "dies"] in trace.last_stacks
    assert ["stays"] in trace.last_stacks
    assert not trace.collection.intact


@pytest.mark.every_python
def test_repeated_python_calls_are_told_alike(traced, python):
    trace = traced(python, PROGRAMS / "repeats.py", pgm="repeats")
    steps = ["call steps", "yield steps", "resume steps", "return steps"]
    turn = ["call turn", *steps, "call raises", "exception raises KeyError", "return turn"]
    assert told(trace.events) == ["call <module>", *turn * 300, "return <module>"]


def test_single_events_and_a_trigger(traced):
    story = [sys.executable, PROGRAMS / "story.py"]
    only = traced(*story, status=137, compare=False, pgmevt="*EXCEPTION", pgm="story")
    assert told(only.of("call", "return", "exception")) == [
        "exception raises KeyError",
        "exception passes_it_on KeyError",
    ]
    returns = traced(*story, status=137, compare=False, pgmevt="*RETURN", trigger="story *ALL down").events[:-1]
    assert told(returns) == ["return down", "return down"]
    assert 0 <= returns[0].duration_ns <= returns[1].duration_ns


def test_cxx_exceptions_close_their_frames(traced, built):
    trace = traced(built("throws.cpp"))
    for name in ("inner(int)", "middle(int)", "outer(int)"):
        assert Counter(event.event for event in trace.of(procedure=name)) == {"call": 10, "exception": 10}
    assert [event.stack for event in trace.of("return", procedure="later")] == [["main", "later"]] * 10


def test_recursion_past_the_deepest_path(traced):
    trace = traced(sys.executable, COMMON_PROGRAMS / "recurses_deeply.py", 10_100, compare=False, task="MainThread")
    stacks, deepest = trace.trace.stacks, trace.trace.stacks["height"].argmax()
    assert stacks["height"][deepest] == 10_102
    assert trace.stack(deepest)[-3:] == ["down", "(folded paths)", "down"]
    assert (
        sum(
            ((batch.duration_ns >= 0) & (stacks["height"][batch.stack] > 10_000)).sum()
            for batch in trace.trace.batches()
        )
        == 102
    )


def test_a_running_job_with_a_suspension(pex, puppet):
    puppet.start("NIGHT", "CALLTRACE", "--suspended")
    puppet("call_f(1)")
    for times in (2, 4):
        pex("resume", "NIGHT")
        puppet(f"call_f({times})")
        pex("suspend", "NIGHT")
        puppet("call_f(100)")
    pex("stop", "NIGHT", "--output", "night.pex")
    pex("start", "AGAIN", "CALLTRACE", "--pid", puppet.process.pid)
    puppet("call_f(3)")
    pex("snapshot", "AGAIN", "--output", "again.pex")
    for name, calls in (("night.pex", 6), ("again.pex", 3)):
        trace = Traced(pex.cwd / name)
        assert len(trace.of("call", procedure="f")) == len(trace.of("return", procedure="f")) == calls
        assert {tuple(event.stack[:2]) for event in trace.of(procedure="f")} == {("<module>", "serve")}
