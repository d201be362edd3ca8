"""The arithmetic of the balance and the reasons that a report gives, on hand-built collections."""

import json
from pathlib import Path

import pytest

import pex as package
from pex.analysis.jobs.unattributed import collection_warnings, unattributed_warning
from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.job import Method, Thread
from pex.model.symbol import FOLDED_PATHS
from pex.records.writer import write_collection
from pex.render.formats.json_format import describe
from pex.render.terminal import prose
from tests.analysis.build import MS, call, collection, job, pick, rows
from tests.analysis.fleet import fleet
from tests.analysis.profiles import profiled, sampled_job
from tests.books import assert_balanced

STORED = sorted((Path(__file__).parents[2] / "records" / "stored").glob("*.pex"))


def used(cpu_ms, name="app.py", method=Method.HOOKS, **more):
    return job(name=name, method=method, usage={"cpu": cpu_ms * MS}, **more)


def counted(*jobs, **more):
    """Its rows hold 1,000 ms, and 2 ms were removed."""
    return collection(call("main", call("work", cpu=900, wait=50), cpu=100), jobs=list(jobs), **more)


def rest_ms(made):
    rest = describe(made)["unattributed_cpu_us"]
    return None if rest is None else rest / 1000


def test_the_rest_is_the_kernels_count_less_the_overhead_and_the_rows():
    assert rest_ms(counted(used(1042), used(7, "sh", Method.JOB_LEVEL))) == 47
    assert rest_ms(counted(used(990))) == -12


def test_folded_paths_count_once():
    tree = [call("main", call(FOLDED_PATHS, cpu=300), cpu=100)]
    assert rest_ms(collection(paths={0: tree}, flat={0: [call("deep", cpu=300)]}, jobs=[used(412)])) == 10


def test_samples_count_by_their_interval_and_misses_are_in_no_row():
    made = profiled({"f": (700, 90), "f miss": 200}, jobs=[sampled_job(cpu=1000 * MS)], overhead_removed_ns=5 * MS)
    assert rest_ms(made) == 300
    assert "200 ms went outside the selection by `pgm`" in unattributed_warning(made)
    assert "100 ms went in jobs, threads or bursts too short" in unattributed_warning(made)


def test_it_is_null_without_the_kernels_count():
    threads = [Thread(0, 100, "MainThread", {"cpu": 1000 * MS})]
    assert rest_ms(counted(job())) is None
    assert rest_ms(counted(job(), used(2000, "sh", Method.JOB_LEVEL), threads=threads)) is None
    assert rest_ms(counted(used(1012), job(name="brief", method=Method.OUTSIDE), threads=threads)) == 10
    threads.append(Thread(1, 101, "MainThread", {"cpu": MS}))
    assert rest_ms(counted(used(1012), job(name="newborn"), threads=threads)) == 10


def test_each_origin_of_a_merged_collection_has_its_own(pex):
    merged = fleet(counted(used(1012)), counted(used(1002), used(900, "gzip", Method.JOB_LEVEL)))
    assert rest_ms(merged) == 910
    assert [origin["unattributed_cpu_us"] for origin in describe(merged)["merged"]] == [10_000, 900_000]
    write_collection(merged, pex.cwd / "all.pex", replace=False)

    def ask(sql):
        return json.loads(pex.in_process("query", "all.pex", sql, "--format", "json"))["rows"]

    assert pick(ask("SELECT * FROM collections"), "unattributed_cpu_us") == [(10_000,), (900_000,)]
    assert "(gzip)" in ask("SELECT * FROM warnings")[0]["warning"]
    assert rest_ms(fleet(counted(used(1012)), counted(job()))) is None


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_collections_of_the_first_release_have_it(path):
    opened = package.open(path)
    info, flat = opened.info, opened.flat()
    kernel = sum(row["cpu_us"] for row in rows(opened._data, type="task"))
    if "samples" in info:
        held = sum(row["samples"] for row in rows(opened._data, type="profile")) * info["interval_us"]
    else:
        held = sum(row["inline_cpu_us"] for row in flat) + info["overhead_removed_us"]
    assert info["unattributed_cpu_us"] == pytest.approx(kernel - held)


REASONS = {
    "no hooks (gzip). List them in `pgm`": counted(used(1002), used(1000, "gzip", Method.JOB_LEVEL)),
    "static programs (go)": counted(
        used(1002), used(1000, "go", Method.OUTSIDE), warnings=["The job go (pid 100) is a static binary."]
    ),
    "from outside (su). PGMPROF": counted(used(1002), used(1000, "su", Method.OUTSIDE)),
    "from outside (db). Name one with --pid": collection(jobs=[used(500, "db", Method.OUTSIDE)], command=""),
    "before pex joined a job (app.py)": counted(used(2002, cpu_before_join_ns=1000 * MS), command=""),
    "an interpreter's start-up": counted(used(1102, runtime="CPython"), *[used(100, runtime="CPython")] * 9),
    "selection by `task`, `trigger`": counted(used(2002), definition_text='task = ["a"]\ntrigger = "* * f"'),
    "no hooks that none of them called": counted(used(2002)),
    "Python's start-up and exit": counted(used(2002, runtime="CPython")),
    "in threads that start": counted(used(2002), threads=[Thread(0, 100, "main"), Thread(0, 101, "worker")]),
    "ending forked children": counted(used(1002), used(1000, parent=0)),
    "went on to exec": counted(used(2002, "gzip", command="gzip -9")),
    "made no counted call (app.py)": counted(used(1002), used(1000, method=Method.JOB_LEVEL, parent=0)),
    "`pgm` does not select (mine)": counted(
        used(1002), used(1000, "mine", Method.JOB_LEVEL), definition_text='pgm = ["app"]'
    ),
    "could not count (old.py)": counted(
        used(1002),
        used(1000, "old.py", Method.JOB_LEVEL),
        warnings=["The job old.py (pid 100) runs CPython 3.10.13, so it has job-level figures only."],
    ),
    "as data was cut": counted(used(2002), intact=False),
}


@pytest.mark.parametrize("reason", REASONS)
def test_a_large_rest_has_its_one_reason(reason):
    warning = unattributed_warning(REASONS[reason])
    assert [each for each in REASONS if each in warning] == [reason]


def test_it_comes_before_all_other_warnings():
    made = counted(used(2002, signal=9), intact=False, warnings=["It was killed."])
    report = build_report(made, Query(screen=20))
    first = "50% of the jobs' CPU time is charged to no procedure: 1.00 s of 2.00 s. It went outside the counted"
    assert report.warnings[0].startswith(first) and report.warnings[1:] == ["It was killed."]
    assert prose.Prose().cautions(report)[0] == report.warnings[0] == package.Collection(made).warnings[0]
    assert made.warnings == ["It was killed."]


@pytest.mark.parametrize(
    "made",
    [
        counted(used(1150)),
        collection(call("main", cpu=1), jobs=[used(3), used(90, "gzip", Method.JOB_LEVEL)]),
        collection(call("main", cpu=1), jobs=[used(120, runtime="CPython")] * 3),
        profiled({"f": 5}, jobs=[sampled_job(cpu=20 * MS)]),
    ],
    ids=["small share", "little time", "a few starts", "few samples"],
)
def test_a_small_rest_is_stated_without_a_warning(made):
    assert rest_ms(made) > 0 and collection_warnings(made) == []


def test_the_jobs_report_has_the_cpu_before_a_join(pex):
    made = counted(used(2002, cpu_before_join_ns=1000 * MS), used(1, "sh", Method.JOB_LEVEL))
    assert pick(rows(made, type="task"), "cpu_before_join_us") == [(1_000_000,), (None,)]
    assert pick(rows(made, type="task", by=("thread",)), "cpu_before_join_us") == [(None,), (None,)]
    write_collection(made, pex.cwd / "late.pex", replace=False)
    assert "CPU before" in pex.in_process("report", "late.pex", "--type", "task")
    assert "1000000" in pex.in_process("query", "late.pex", "SELECT cpu_before_join_us FROM jobs", "--format", "csv")


@pytest.mark.parametrize(
    ("made", "complaint"),
    [
        (counted(used(900)), "counted twice"),
        (counted(used(900), used(500, "gzip", Method.JOB_LEVEL)), "counted twice"),
        (counted(used(1200)), "were lost"),
        (counted(job()), "count is missing"),
        (profiled({"f": 1000}, jobs=[sampled_job(cpu=600 * MS)]), "counted twice"),
        (profiled({"f": 500}, jobs=[sampled_job(cpu=1000 * MS)]), "were lost"),
    ],
)
def test_the_suites_own_check_fails_on_books_that_do_not_balance(made, complaint):
    with pytest.raises(AssertionError, match=complaint):
        assert_balanced(made)
