"""--from and --to on a trace's calls and on a job profile, and a trace in order of duration."""

import numpy as np
import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.errors import PexError
from pex.model.samples.profile import TimedSamples
from tests.analysis.build import MS, call, collection, job, pick
from tests.analysis.profiles import profiled
from tests.analysis.traces import FAMILY, STORY, event, rows, traced

TWICE = [
    event("call", "main"),
    event("call", "main load"),
    event("return", "main load", took=1),
    event("call", "main save"),
    event("write", "main save", "/out", took=0.5),
    event("return", "main save", took=2),
    event("return", "main", took=6),
]


def window(made, since=None, until=None, **query):
    ends = {name: int(ms * MS) for name, ms in (("since_ns", since), ("until_ns", until)) if ms is not None}
    return rows(made, **{"view": "tree"} | ends | query)


def times(table):
    return pick(table, "procedure", "calls", "inline_elapsed_us")


@pytest.mark.parametrize("pack", [1, 1000])
def test_a_window_has_the_calls_that_began_in_it_and_the_time_that_lies_in_it(pack):
    made = traced(*TWICE, pack=pack, roots=[call("main", call("load", cpu=1), call("save", cpu=2), cpu=3)])
    assert times(window(made, 2.5, 5)) == [("main", 0, 1000), ("save", 1, 1000), ("load", 0, 500)]
    assert times(window(made, 4.5, 5, view="flat")) == [("save", 0, 500), ("main", 0, 0)]
    assert {row["cum_cpu_us"] for row in window(made, 0)} == {None}


def test_the_hooks_cost_is_taken_out_as_in_the_whole_tree():
    made = traced(*TWICE, roots=[call("main", call("load", cpu=0.4), call("save", cpu=1.5), cpu=2.4)])
    assert times(window(made, 0)) == times(rows(made, view="tree"))
    assert times(window(made, 3, 4))[0] == ("main", 0, 800)


def test_a_thread_is_in_its_stack_before_its_first_event_and_after_its_last():
    events = [event("call", "serve handle"), event("return", "serve handle")]
    serve = call("serve", call("handle", cpu=1), calls=0, wait=9)
    made = traced(*events, last=[(0, "serve")], roots=[serve], jobs=[job(ended=False, usage={"elapsed": 10 * MS})])
    assert times(window(made, 0, 0.5)) == [("serve", 0, 500)]
    assert times(window(made, 7)) == [("serve", 0, 3000)]


def test_threads_are_followed_apart_and_lost_time_is_in_no_row():
    events = [event("call", "a"), event("call", "b", thread=1), event("lost", value=4), event("return", "b", thread=1)]
    made = traced(*events, event("return", "a"), roots=[call("a", cpu=4)], overhead_removed_ns=0, **FAMILY)
    assert times(window(made, 0)) == [("a", 1, 2000), ("b", 1, 2000)]
    assert "lost 4 events" in build_report(made, Query(view="flat", since_ns=0)).warnings[-1]


def timed_profile():
    made = profiled({"a@1": 10, "b@1": (0, 5)})
    made.profile.timed_samples = TimedSamples(*np.array([[0, 10 * MS], [0, 1], [10, 5], [0, 1]]))
    return made


def test_a_window_of_a_job_profile_cuts_runs_of_samples():
    found = window(timed_profile(), 6.5, 11, view="flat")
    assert pick(found, "procedure", "samples", "wait_samples") == [("a", 3, 0), ("b", 0, 2)]


def test_samples_that_had_no_room_for_their_time_are_told_of():
    made = timed_profile()
    made.profile.timed_samples.count[0] = 4
    assert any("6 samples have no time" in each for each in build_report(made, Query(since_ns=0)).warnings)


@pytest.mark.parametrize(("made", "type"), [(timed_profile(), "profile"), (STORY, "stats"), (STORY, "trace")])
def test_a_window_past_the_end_says_so(made, type):
    warnings = build_report(made, Query(type=type, since_ns=50_000 * MS)).listing.warnings
    assert warnings[0] == "--from 50 s is past the end of the collection, at 1 s."


@pytest.mark.parametrize(
    ("made", "query", "message"),
    [
        (collection(call("main")), {}, "needs the times of events or samples"),
        (profiled(whole_stacks=False), {}, "does not keep the times"),
        (traced(event("read", "main"), roots=[call("main")]), {}, "did not trace"),
        (STORY, {"sort": "cpu"}, "only calls and elapsed time"),
    ],
)
def test_refusals(made, query, message):
    with pytest.raises(PexError, match=message):
        window(made, 1, view="flat", **query)


@pytest.mark.parametrize("top", [None, 2])
def test_a_trace_in_order_of_duration(top):
    made = traced(*TWICE, event("read", "", "/dev/tty"), pack=1)
    expected = [("read", None), ("return", 6000), ("return", 2000), ("return", 1000), ("write", 500)]
    assert pick(rows(made, sort="Duration", top=top), "event", "duration_us") == expected[:top]
    assert len(rows(made, sort="duration", screen=3)) == 3
