"""Samples as events of a trace, alone and beside calls."""

import sys

import pytest

from pex.collectors.samples.collector import has_events
from pex.model.job import Method

needs_events = pytest.mark.skipif(not has_events(), reason="needs perf events")

BURNS = """
import time
def burn():
    until = time.thread_time() + 0.1
    while time.thread_time() < until: sum(range(999))
def wanted(): burn()
def other(): burn()
wanted(); other()
"""


def intervals(trace, *procedures):
    return sum(event.value for event in trace.of("sample") if set(procedures) <= set(event.stack))


@needs_events
def test_samples_alone_need_no_hooks(pex, traced, outside):
    trace = traced(outside, "burn", 200, compare=False, trctype="*PRFDTA", interval=2)
    assert 50 <= intervals(trace, "main", "burns") <= 150
    assert intervals(trace) == trace.collection.profile.stacks["samples"].sum()
    assert (len(trace.collection.tree), trace.collection.lost) == (0, 0)
    rows = pex.report(trace.path, "--type", "profile", "--by", "procedure", "--flat")["rows"]
    assert [row["cum_samples"] for row in rows if row["procedure"] == "burns"] == [intervals(trace, "burns")]


@needs_events
def test_samples_lie_within_their_calls(traced, outside):
    trace = traced(outside, "burn", 100, "thread", 3, compare=False, trctype=["*PRFDTA", "*CALLRTN"])
    (call,), (leaving,) = trace.of("call", procedure="burns"), trace.of("return", procedure="burns")
    samples = trace.of("sample", procedure="burns")
    assert all(call.time_ns < sample.time_ns < leaving.time_ns for sample in samples)
    assert intervals(trace, "_start", "main", "burns") >= 30
    assert (trace.collection.jobs[0].method, len(trace.collection.threads)) == (Method.HOOKS, 2)
    tree, symbols = trace.collection.tree, trace.collection.symbols
    calls = {symbols[symbol].procedure: count for symbol, count in zip(tree.location, tree["calls"], strict=True)}
    assert (calls["burns"], calls["naps"]) == (1, 1)


@pytest.mark.parametrize("keys", [{"trigger": "*ALL *ALL wanted"}, {"pgm": "*ALL *ALL wanted", "pgmevt": "*CALL"}])
def test_selections(traced, keys):
    trace = traced(sys.executable, "-c", BURNS, compare=False, basevt="*PMCO", **keys)
    assert 0 < intervals(trace) == intervals(trace, "wanted")


@needs_events
def test_a_wrapped_trace_keeps_the_newest_and_profiles_all(traced, outside):
    trace = traced(outside, "burn", 400, compare=False, trctype="*PRFDTA", interval=0.1, maxstg=80, trcfull="*WRAP")
    assert trace.path.stat().st_size <= 80 * 1024
    assert trace.collection.lost == sum(event.value for event in trace.of("lost")) > 0
    assert trace.events[0].event == "lost"
    assert trace.collection.profile.stacks["samples"].sum() >= intervals(trace) + trace.collection.lost
