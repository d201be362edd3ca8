"""The listing of events, its filters, and the report that a trace gets by default."""

from dataclasses import replace

import pytest

from pex import Collection
from pex.analysis.events.times import nanoseconds
from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.errors import PexError
from tests.analysis.build import MS, call, collection, job, native, pick
from tests.analysis.profiles import profiled
from tests.analysis.traces import STORY, event, rows, traced


def times(made=STORY, **query):
    return [round(row["time_us"] / 1000) for row in rows(made, type="trace", **query)]


def test_data_is_the_listing_with_each_value_under_its_own_name():
    names = ("event", "depth", "procedure", "duration_us", "error", "child", "count", "status", "unfinished", "tid")
    assert pick(rows(STORY), *names) == [
        ("call", 0, "main", None, None, None, None, None, False, 100),
        ("call", 1, "save", None, None, None, None, None, False, 100),
        ("open", 2, "save", 500, "ENOENT", None, None, None, False, 100),
        ("call", 0, "work", None, None, None, None, None, False, 101),
        ("fork", 2, "save", None, None, 200, None, None, False, 100),
        ("lost", 0, None, None, None, None, 7, None, False, 100),
        ("exit", 0, None, None, None, None, None, 0, False, 200),
        ("return", 1, "save", 6000, None, None, None, None, False, 100),
        ("read", 1, "work", None, None, None, None, None, True, 101),
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"since_ns": 3 * MS, "until_ns": 5 * MS}, [3, 4, 5]),
        ({"jobs": ("GZ*",)}, [7]),
        ({"jobs": ("100",), "threads": ("101", "gzip")}, [4, 9]),
        ({"events": ("call", "read")}, [1, 2, 4, 9]),
        ({"match": ("work",)}, [4, 6, 9]),
        ({"under": ("main",)}, [1, 2, 3, 5, 6, 8]),
        ({"depth": 0}, [1, 4, 6, 7]),
        ({"top": 2}, [1, 2]),
        ({"last": 2, "until_ns": 8 * MS}, [7, 8]),
        ({"by": ("thread",)}, [1, 2, 3, 5, 6, 8, 4, 9, 7]),
        ({"by": ("job",), "last": 2}, [8, 9, 7]),
        ({"threads": ("nobody",)}, []),
    ],
)
def test_filters(query, expected):
    assert times(**query) == expected


def test_the_ends_of_a_long_trace_are_read_without_its_middle():
    long = traced(*[event("call", "f")] * 100, pack=1)
    long.trace.packs[50] = replace(long.trace.packs[50], numbers=long.trace.packs[50].numbers[1:] * 2)
    assert times(long, top=20) == list(range(1, 21))
    assert times(long, last=20) == times(long, since_ns=81 * MS) == list(range(81, 101))
    assert next(Collection(long).events())["time_us"] == 1000
    with pytest.raises(PexError, match="not valid"):
        times(long)


def test_a_request_is_charged_to_the_caller_of_the_c_library():
    stack = [native("load"), native("fread", "libc.so.6")]
    made = traced(event("call", stack), event("read", stack, "/a", took=1))
    assert pick(rows(made), "procedure", "depth") == [("fread", 1), ("load", 2)]


def test_last_stacks_with_the_operation_that_never_ended():
    assert pick(rows(STORY, type="stacks"), "tid", "procedure", "depth", "event", "object", "time_us") == [
        (100, "main", 0, None, None, None),
        (101, "work", 0, "read", "/dev/tty", 9000),
    ]
    assert pick(rows(STORY, type="stacks", match=("work",)), "tid") == [(101,)]
    assert rows(traced(), type="stacks") == []


def test_the_api():
    events = Collection(STORY).events("call", "open", since="2ms", thread="Main*")
    assert pick(events, "event", "procedure") == [("call", "save"), ("open", "save")]
    with pytest.raises(PexError, match="TRACE"):
        Collection(collection(call("main"))).events()


def test_the_tree_of_a_trace_is_whole_though_events_were_lost():
    assert pick(rows(STORY, type="stats"), "procedure", "calls") == [("save", 1), ("main", 1)]
    report = build_report(STORY, Query(forbid=("save",)))
    assert report.gate_failed
    assert not any("not checked" in warning for warning in report.warnings)


def test_a_trace_with_both_calls_and_samples():
    samples = profiled()
    both = replace(samples, type="*TRACE", trace=traced(kinds="call sample").trace, tree=STORY.tree)
    assert rows(both, type="profile") == rows(samples)
    assert sum(row["calls"] for row in rows(both, type="stats")) == 2
    with pytest.raises(PexError, match="--source does not apply to the trace report"):
        rows(both, type="trace", source=True)


DISK = traced(event("read", "f", "/a", took=1), roots=[call("f")])


@pytest.mark.parametrize(
    ("made", "query", "title"),
    [
        (STORY, {}, "Events"),
        (STORY, {"sort": "cpu"}, "Procedures"),
        (STORY, {"by": ("file",)}, "File I/O by file"),
        (DISK, {}, "File I/O by file"),
        (DISK, {"since_ns": 0, "by": ("procedure",)}, "File I/O by procedure"),
        (DISK, {"last": 5}, "The last events"),
        (replace(DISK, jobs=[job(signal=15)]), {}, "File I/O by file"),
        (replace(DISK, jobs=[job(signal=11)]), {}, "Where each thread was last"),
        (traced(event("alloc", "f", "malloc", address=16, bytes=1)), {}, "Heap by procedure"),
    ],
)
def test_the_report_that_a_table_gets(made, query, title):
    assert build_report(made, Query(screen=25, **query)).listing.title.startswith(title)


@pytest.mark.parametrize(
    ("made", "query", "message"),
    [
        (STORY, {"type": "trace", "sort": "bytes"}, "--sort bytes does not apply"),
        (STORY, {"type": "stacks", "sort": "duration"}, "--sort does not apply"),
        (STORY, {"type": "trace", "sort": "duration", "last": 1}, "Give one"),
        (STORY, {"type": "trace", "view": "flat"}, "--flat does not apply"),
        (STORY, {"type": "trace", "by": ("procedure",)}, "--by procedure does not apply"),
        (STORY, {"type": "task", "since_ns": 0}, "--from does not apply to the task report"),
        (STORY, {"type": "io", "last": 1}, "--last does not apply"),
        (STORY, {"type": "io", "by": ("peer",)}, "--type traffic"),
        (STORY, {"type": "io", "events": ("call",)}, "no part of the io report"),
        (STORY, {"type": "heap"}, "stgevt"),
        (STORY, {"type": "profile"}, "needs samples"),
        (STORY, {"events": ("cal",)}, "--event cal is unknown"),
        (STORY, {"top": 1, "last": 1}, "Give one"),
        (STORY, {"since_ns": 2, "until_ns": 1}, "later than"),
        (collection(call("main")), {"jobs": ("1",)}, "--job needs events"),
    ],
)
def test_refusals(made, query, message):
    with pytest.raises(PexError, match=message):
        rows(made, **query)


def test_times():
    given = ("1.5s", "20 MS", "1,234.567ms", "0", "2min")
    assert [nanoseconds("--to", text) for text in given] == [1500 * MS, 20 * MS, 1_234_567_000, 0, 120_000 * MS]
    for text in ("5", "1,5s", "-1s", "s", "nan"):
        with pytest.raises(PexError, match="--to"):
            nanoseconds("--to", text)
