"""The report on system calls, and their column in the task report."""

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.job import Thread
from tests.analysis.build import pick, rows
from tests.analysis.profiles import profiled, sampled_job

CALLS = {
    ("main:2 rate:12 memcpy", "write"): 30,
    ("main:4 sleep", "write"): 8,
    ("main:4 sleep", "nanosleep"): 7,
    ("1|qsort memcpy", "brk"): 5,
}


def counted(**more):
    threads = [Thread(0, 100, "main"), Thread(1, 200, "main")]
    jobs = [sampled_job(cpu=2), sampled_job(200, "other", cpu=1)]
    return profiled({"main:2": 1}, svc=CALLS, jobs=jobs, threads=threads, **more)


def test_by_name():
    assert pick(rows(counted(), type="svc"), "svc", "count", "percent", "procedure") == [
        ("write", 38, 76, None),
        ("nanosleep", 7, 14, None),
        ("brk", 5, 10, None),
    ]


@pytest.mark.parametrize(
    ("level", "column", "callers"),
    [
        ("module", "module", ["tax.c", "main.c", "main.c", "libc.so.6"]),
        ("procedure", "procedure", ["rate", "main", "main", "memcpy"]),
        ("statement", "line", [12, 4, 4, None]),
        ("instruction", "address_from", [0x5000, 0x6000, 0x6000, 0x5000]),
    ],
)
def test_the_caller_is_the_nearest_application_code_or_else_the_leaf(level, column, callers):
    found = rows(counted(), type="svc", by=(level,))
    assert pick(found, column, "count") == list(zip(callers, [30, 8, 7, 5], strict=True))


def test_a_call_counts_for_the_innermost_frame_in_a_range():
    found = rows(counted(), type="svc", ranges=("1000-1fff", "2000-2fff"))
    assert pick(found, "address_from", "count") == [(0x2000, 30), (0x1000, 8), (0x1000, 7)]
    assert pick(rows(counted(), type="svc", ranges=("1000-1fff",)), "count") == [(38,), (7,)]


def test_by_job_and_by_pattern():
    assert pick(rows(counted(), type="svc", by=("job",)), "pid", "count") == [(100, 38), (100, 7), (200, 5)]
    assert pick(rows(counted(), type="svc", match=("BRK", "rate")), "svc", "count") == [("write", 30), ("brk", 5)]


@pytest.mark.parametrize("name", ["svc", "task"])
def test_counts_that_are_not_exact_are_labelled(name):
    assert build_report(counted(), Query(type=name)).warnings == []
    assert "lower bound" in build_report(counted(exact=False), Query(type=name)).warnings[0]


def test_a_method_that_cannot_see_python_says_so_where_callers_are_shown():
    made = profiled({"app:main@3": 1}, svc={("memcpy", "write"): 3})
    assert "PEXPLORE_SVC=agent" in build_report(made, Query(type="svc", by=("procedure",))).warnings[0]
    assert build_report(made, Query(type="svc")).warnings == []


def test_jobs_have_their_system_calls_only_if_those_were_counted():
    assert pick(rows(counted(), type="task"), "svc_calls", "method") == [(45, "samples"), (5, "samples")]
    assert pick(rows(profiled(), type="task"), "svc_calls") == [(None,)]


def test_stacks_that_only_made_system_calls_are_no_rows_of_a_profile():
    assert pick(rows(counted()), "procedure") == pick(rows(counted(), view="tree"), "procedure") == [("main",)]
