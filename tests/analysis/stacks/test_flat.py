"""The flat report's arithmetic."""

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report, flat_rows
from pex.model.columns import NONE
from pex.model.job import Method, Thread
from pex.model.symbol import FOLDED_PATHS
from tests.analysis.build import MS, by, call, chain, collection, job, pick, rows


def family(**more):
    """A parent that calls f 5 times, a child that does 10 times in each of two threads, and a shell."""
    return collection(
        paths={0: [call("main", call("f", calls=5, cpu=5), wait=50)], 1: [call("f", calls=10, cpu=10)]}
        | {2: [call("f", calls=10, cpu=20)]},
        jobs=[job(100), job(101, "child.py"), job(102, "sh", Method.OUTSIDE, {"elapsed": 9 * MS, "read_bytes": 7})],
        threads=[Thread(0, 100, "MainThread"), Thread(1, 101, "MainThread"), Thread(1, 105, "helper")],
        **more,
    )


def test_rows_have_the_documented_columns_in_microseconds():
    (row,) = flat_rows(collection(call("pay.tax:rate", calls=3, cpu=1.5, wait=0.0005, sync_io=2, read_bytes=80)))
    expected = {"program": "pay", "module": "pay.tax", "procedure": "rate", "file": "/src/pay/tax.py", "line": 1}
    expected |= {"pid": None, "tid": None, "calls": 3, "calls_made": 0, "unfinished": 0, "percent": 100}
    measured = {"elapsed_us": 1500.5, "cpu_us": 1500, "wait_us": 0.5, "sync_io": 2, "async_io": 0}
    measured |= {"read_bytes": 80, "write_bytes": 0, "disk_bytes": 0, "faults": 0}
    expected |= {prefix + name: value for prefix in ("inline_", "cum_") for name, value in measured.items()}
    assert row.items() >= expected.items()


def test_a_metric_that_was_not_measured_is_null():
    made = collection(call("f", cpu=1))
    del made.tree.metrics["faults"]
    assert pick(rows(made), "inline_faults", "cum_faults", "cum_disk_bytes") == [(None, None, 0)]


@pytest.mark.parametrize("names", [["f"] * 10, ["f", "g"] * 5])
def test_recursion_is_credited_once(names):
    table = by(rows(collection(chain(names, call("f", wait=100, unfinished=1), unfinished=1))))
    assert sum(row["calls"] for row in table.values()) == 11
    assert set(pick(table.values(), "cum_elapsed_us", "unfinished")) == {(100_000, 1)}


def test_folded_paths_give_way_to_their_procedures():
    made = collection(
        paths={0: [call("main", call("f", call(FOLDED_PATHS, calls=7, cpu=30), cpu=10), cpu=1)]},
        flat={0: [call("f", calls=3, cpu=10, cum={"cpu": 0}), call("lib:g", calls=4, cpu=20)]},
    )
    assert pick(rows(made), "procedure", "calls", "inline_cpu_us", "cum_cpu_us") == [
        ("f", 4, 20_000, 40_000),
        ("g", 4, 20_000, 20_000),
        ("main", 1, 1000, 41_000),
    ]
    report = build_report(made, Query(by=("module",)))
    assert pick(report.rows, "module", "cum_cpu_us") == [("app", 41_000), ("lib", 20_000)]
    assert "may be too low" in report.warnings[0]


def test_a_flat_collection_cannot_know_the_cumulative_time_of_several_procedures():
    made = collection(flat={0: [call("f", cpu=5, cum={"cpu": 9}), call("g", cpu=3), call("lib:h", cpu=1)]})
    report = build_report(made, Query(by=("module",)))
    assert pick(report.rows, "module", "procedure", "file", "inline_cpu_us", "cum_cpu_us") == [
        ("app", None, "/src/app.py", 8000, None),
        ("lib", None, "/src/lib.py", 1000, 1000),
    ]
    assert "*HIER" in report.warnings[0]
    assert pick(rows(made, by=("job",)), "cum_cpu_us") == [(9000,)]


def test_jobs_and_threads_are_merged_unless_the_collection_keeps_jobs_apart():
    assert pick(rows(family(), match=("f",)), "pid", "tid", "calls") == [(None, None, 25)]
    assert pick(rows(family(merge_jobs=False), match=("f",)), "pid", "tid", "calls") == [
        (101, None, 20),
        (100, None, 5),
    ]


def test_by_job_gives_a_job_without_hooks_its_row_from_the_kernel():
    report = build_report(family(), Query(by=("job",)))
    assert pick(report.rows, "pid", "job", "procedure", "calls", "cum_elapsed_us", "cum_cpu_us") == [
        (100, "app.py", None, 6, 55_000, 5000),
        (101, "child.py", None, 20, 30_000, 30_000),
        (102, "sh", None, None, 9000, None),
    ]
    assert sum(row["percent"] for row in report.rows) == pytest.approx(100)
    assert "pipes" in report.warnings[0]


def test_by_thread_counts_only_the_matching_procedures():
    assert pick(rows(family(), by=("thread",), match=("f",)), "pid", "tid", "thread", "calls", "cum_elapsed_us") == [
        (101, 105, "helper", 10, 20_000),
        (101, 101, "MainThread", 10, 10_000),
        (100, 100, "MainThread", 5, 5000),
    ]


def test_an_owner_and_a_level_keep_rows_apart():
    table = rows(family(), by=("thread", "procedure"))
    assert pick(table, "tid", "procedure") == [(100, "main"), (105, "f"), (101, "f"), (100, "f")]
    assert pick(rows(family(), by=("job", "module")), "pid", "module", "calls") == [(100, "app", 6), (101, "app", 20)]


def test_calls_merged_at_collection_are_not_counted_again_for_their_jobs():
    made = collection(paths={NONE: [call("f", cpu=5)]}, jobs=[job(usage={"elapsed": 5 * MS})])
    report = build_report(made, Query(by=("job",)))
    assert pick(report.rows, "pid", "inline_elapsed_us") == [(None, 5000), (100, None)]
    assert "mrgjob" in report.warnings[0]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, "bca"),
        ({"sort": "calls"}, "cab"),
        ({"sort": "CPU"}, "cab"),
        ({"sort": "total"}, "abc"),
        ({"sort": "cum_elapsed_us"}, "abc"),
        ({"sort": "procedure"}, "abc"),
        ({"top": 2}, "bc"),
        ({"min_percent": 30}, "bc"),
        ({"min_percent": 30.1}, "b"),
        ({"sort": "calls", "min_percent": 50}, "c"),
    ],
)
def test_sorting_and_trimming(query, expected):
    made = collection(call("a", call("b", wait=60), call("c", calls=9, cpu=30), calls=2, cpu=10))
    assert "".join(row["procedure"] for row in rows(made, **query)) == expected


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("pay*", {"pay_all"}),
        ("LOAD", {"Store.load", "load"}),
        ("Store.*", {"Store.load"}),
        ("json.*", {"load", "decode"}),
        ("json.decoder", {"decode"}),
        ("*/payroll.py", {"pay_all", "Store.load"}),
    ],
)
def test_patterns(pattern, expected):
    names = ("payroll:pay_all", "payroll:Store.load", "json:load", "json.decoder:decode")
    assert set(by(rows(collection(*map(call, names)), match=(pattern,)))) == expected


def test_a_pattern_that_matches_nothing_gets_a_wider_one():
    report = build_report(collection(call("parse_line")), Query(match=("parse",)))
    assert len(report.rows) == 0
    assert "try '*parse*'" in report.warnings[0]


def test_a_screen_adds_up_the_rest_and_keeps_what_was_unfinished():
    calls = [call(f"f{number}", cpu=100 - number) for number in range(10)]
    made = collection(flat={0: [*calls, call("died_here", unfinished=1)]}, intact=False)
    table = rows(made, screen=3)
    assert [row["procedure"] for row in table] == ["f0", "f1", "f2", "died_here", None]
    assert pick(table[-1:], "omitted", "inline_cpu_us", "cum_cpu_us") == [(7, 658_000, None)]
