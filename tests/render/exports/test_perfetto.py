"""Traces and job profiles as Perfetto's timelines."""

import numpy as np
import pytest

from pex.model.columns import NONE
from pex.model.job import Thread
from pex.model.samples.profile import TimedSamples
from pex.model.symbol import FOLDED_PATHS
from tests.analysis.build import MS, job
from tests.analysis.profiles import profiled
from tests.analysis.traces import event, traced
from tests.render.exports.examples import ODD, TWO_THREADS, exported
from tests.render.exports.timeline import slices

MAIN = "MainThread 100/100"
INFERRED = {"inferred": True}


@pytest.fixture(params=[1, 1000], ids=["many batches", "one batch"])
def timeline(request, tmp_path, monkeypatch):
    monkeypatch.setattr("pex.model.events.trace._PACKS_IN_BATCH", 1)

    def read(*events, kinds="call return", **more):
        found = slices(exported(traced(*events, kinds=kinds, pack=request.param, **more), "perfetto", tmp_path))
        return {track: [each[:5] for each in found[track]] for track in found}

    return read


def test_calls_nest_in_each_thread(timeline):
    assert timeline(
        event("call", "main"),
        event("call", "work", thread=1),
        event("call", "main parse"),
        event("exception", "main parse", "KeyError"),
        event("resume", "work gen", thread=1),
        event("return", "main"),
        event("yield", "work gen", thread=1),
        event("return", "work", thread=1),
        **TWO_THREADS,
    ) == {
        "first 100/100": [("main", 0, 1, 6, {}), ("parse", 1, 3, 4, {"event": "exception", "object": "KeyError"})],
        "second 200/201": [("work", 0, 2, 8, {}), ("gen", 1, 5, 7, {"event": "yield"})],
    }


def test_operations_and_instants_have_their_figures(timeline):
    found = timeline(
        event("commit", "main", "a.db", took=3),
        event("open", "main", "/no/\udcff", took=0, value=2),
        event("switch", "main", "blocked", took=2.5),
        event("alloc", "", "malloc", address=2**47, bytes=300),
        event("read", "main", "/pipe"),
        event("signal", "main", "SIGKILL", value=9),
    )
    by_main = {"procedure": "main", "module": "app"}

    assert found == {
        f"{MAIN}: events": [
            ("commit", 0, 1, 4, by_main | {"object": "a.db"}),
            ("open", 1, 2, 2, by_main | {"object": "/no/\\xff", "error": "ENOENT"}),
            ("alloc", 0, 4, None, {"object": "malloc", "address": 2**47, "bytes": 300}),
            ("read", 0, 5, 6, by_main | {"object": "/pipe", "unfinished": True}),
            ("signal", 1, 6, None, by_main | {"object": "SIGKILL", "signal": 9}),
        ],
        f"{MAIN}: off the processor": [("switch", 0, 3, 5.5, by_main | {"object": "blocked"})],
    }


def test_calls_whose_start_or_end_is_missing(timeline):
    assert timeline(
        event("return", "main old"),
        event("call", "main left"),
        event("call", "main right leaf"),
        last=[(0, "main right leaf")],
        jobs=[job(usage={"elapsed": 9 * MS})],
    )[MAIN] == [
        ("main", 0, 1, 9, INFERRED),
        ("old", 1, 1, 1, INFERRED),
        ("left", 1, 2, 2, INFERRED),
        ("right", 1, 3, 9, INFERRED),
        ("leaf", 2, 3, 9, INFERRED),
    ]


def test_no_call_lasts_over_lost_events(timeline):
    assert timeline(
        event("call", "main"),
        event("lost", value=40),
        event("lost", value=2, thread=NONE),
        event("return", "main"),
    ) == {
        MAIN: [("main", 0, 1, 1, INFERRED), ("main", 0, 4, 4, INFERRED)],
        f"{MAIN}: events": [("lost", 0, 2, None, {"count": 40})],
        "unknown thread": [("lost", 0, 3, None, {"count": 2})],
    }


def test_returns_without_calls_are_instants(timeline):
    assert timeline(event("return", "main", took=0.5), kinds="return", threads=[Thread(0, None, "pool")]) == {
        "app.py 100: pool: events": [
            ("return", 0, 1, None, {"procedure": "main", "module": "app", "duration_ns": MS / 2})
        ]
    }


def test_calls_too_deep_for_perfetto_are_left_out(timeline, monkeypatch):
    monkeypatch.setattr("pex.analysis.timeline.calls.DEEPEST", 1)
    calls = [event("call", "a"), event("call", "a b"), event("return", "a b"), event("return", "a")]

    assert timeline(*calls) == {MAIN: [("a", 0, 1, 4, {})]}


def test_calls_below_folded_paths_still_nest(tmp_path):
    stacks = [["a"], ["a", "b"], ["a", FOLDED_PATHS, "c"], ["a", FOLDED_PATHS, "d"]]
    made = traced(*(event("call", each) for each in stacks), *(event("return", each) for each in reversed(stacks)))
    made.trace.stacks["height"][-1] = 4

    found = slices(exported(made, "perfetto", tmp_path))[MAIN]
    assert [each[:5] for each in found] == [(name, n, 1 + n, 8 - n, {}) for n, name in enumerate("abcd")]


def test_an_empty_trace(timeline):
    assert timeline() == {}


def test_a_call_has_its_source(tmp_path):
    (only,) = slices(exported(traced(event("call", [ODD]), event("return", [ODD])), "perfetto", tmp_path))[MAIN]

    assert (only.name, only.source) == ("(3) <[u8; 4]>::x\\n9 \\xff", ("/src/налог\\n.rs", 7))


def test_samples_in_a_row_make_one_slice(tmp_path):
    made = profiled({"main:2 rate:12": 3, "main:2 rate:13": 1, "main:4 sleep": (0, 5)})
    timed = [(0, 1, 2, 0), (2 * MS, 2, 1, 0), (3 * MS, 4, 5, 1), (500 * MS, 1, 1, 0)]
    made.profile.timed_samples = TimedSamples(*np.array(timed).T)

    assert [each[:4] for each in slices(exported(made, "perfetto", tmp_path))[MAIN]] == [
        ("main", 0, 0, 8),
        ("rate", 1, 0, 3),
        ("sleep", 1, 3, 8),
        ("(waiting)", 2, 3, 8),
        ("main", 0, 500, 501),
        ("rate", 1, 500, 501),
    ]
