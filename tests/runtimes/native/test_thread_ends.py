"""A thread is counted from its first instruction to its last, and then leaves nothing behind."""

from pathlib import Path

import pytest

from tests.collectors.events.traced import Traced
from tests.runtimes.native.figures import Figures


@pytest.fixture
def program(built):
    return built(Path(__file__).parent / "programs/thread_ends.cpp", "g++ -O2")


def test_destructors_of_every_round_however_the_thread_ends(pex, program):
    figures = Figures(pex.collect(program, "quiet", 6).collection)
    figures.assert_paths({"flush": 24, "flush/leaf": 24, "flush/write": 24, "worker": 6})
    figures.assert_calls(drop_local=6, leaf=30)
    assert figures["flush"]["cum_write_bytes"] == 240
    assert not any(row["unfinished"] for row in figures.flat if row["procedure"] in ("worker", "flush"))
    figures.assert_whole()


def test_handlers_on_threads_that_start_and_end(pex, program):
    outcome = pex.collect(program, "signals", 600)
    handled = int(outcome.process.stdout.split()[0])
    assert handled
    figures = Figures(outcome.collection)
    figures.assert_calls(handler=handled, flush=2400, leaf=3000)
    figures.assert_whole()


def test_states_are_reused(pex, program):
    """A state takes two pages or more, and the later half of the threads would need 1,000 states."""
    outcome = pex.collect(program, "quiet", 2000)
    assert int(outcome.process.stdout.split()[1]) < 200
    figures = Figures(outcome.collection)
    figures.assert_calls(flush=8000)
    assert len(figures.data.threads) < 160


def test_a_trace_has_the_destructors(pex, program):
    outcome = pex.collect(program, "quiet", 3, definition=pex.define(type="*TRACE", pgmevt="*ALL", basevt="*EXIT"))
    trace = Traced(outcome.collection, outcome.process)
    exits = trace.of("exit", object="thread")
    assert len(exits) == 3
    for end in exits:
        calls = trace.of("call", procedure="flush", tid=end.tid)
        assert len(calls) == len(trace.of("return", procedure="flush", tid=end.tid)) == 4
        assert calls[2].time_ns < end.time_ns
