"""The waits report, the main cause of a row, and the waits of idle threads."""

from dataclasses import replace

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.errors import PexError
from pex.model.job import Thread, divided
from pex.model.metrics import BREAKDOWN_METRICS
from pex.render.page import Page
from pex.render.terminal.table import as_table
from tests.analysis.build import METRICS, MS, call, collection, native, symbol


def waits(name, *children, cpu=0, cum=None, **causes):
    return call(name, *children, cum=cum, **figures(cpu, **causes))


def figures(cpu=0, **causes):
    return {"cpu": cpu, "wait": sum(causes.values()), **{f"wait_{cause}": ms * MS for cause, ms in causes.items()}}


def table(made, **asked):
    return "".join(as_table(build_report(made, Query(screen=20, **asked)), Page(120)))


def line(text, name):
    return next(line for line in text.splitlines() if f" {name} " in f"{line} ").split()


def threads(*names):
    return [Thread(0, 100 + number, name) for number, name in enumerate(names)]


def served():
    return collection(waits("main", waits("query", network=300, gil=20), waits("save", disk=50, lock=40), cpu=100))


def test_waits_are_ranked_by_cause_and_procedure():
    rows = build_report(served(), Query(type="waits")).rows
    assert [(row["cause"], row["procedure"], row["wait_us"]) for row in rows] == [
        ("network", "query", 300_000),
        ("disk", "save", 50_000),
        ("lock", "save", 40_000),
        ("gil", "query", 20_000),
    ]
    assert "network 73%, disk 12%, lock 10%, gil 5%" in table(served(), type="waits")


def test_a_wait_in_the_c_library_is_its_callers():
    made = collection(waits(native("load"), waits(native("read", "libc.so.6"), pipe=30), runqueue=5))
    rows = build_report(made, Query(type="waits")).rows
    assert [(row["cause"], row["procedure"]) for row in rows] == [("pipe", "load"), ("runqueue", "load")]


def test_the_default_table_names_each_rows_main_cause():
    text = table(served())
    assert "network" in line(text, "query")
    assert "disk+" in line(text, "save")
    assert "--type waits" in text


def test_rows_can_be_sorted_by_a_cause():
    assert next(iter(build_report(served(), Query(sort="wait_lock")).rows))["procedure"] == "save"


def test_a_collection_without_causes_has_null_columns():
    made = served()
    old = set(METRICS) - {metric.name for metric in BREAKDOWN_METRICS} | {"calls", "calls_made", "unfinished"}
    made = replace(made, tree=made.tree.only(old))
    row = next(iter(build_report(made, Query()).rows))
    assert (row["inline_wait_us"], row["inline_wait_network_us"], row["cum_gc_us"]) == (320_000, None, None)
    assert "cause" not in table(made)
    for query in (Query(type="waits"), Query(sort="wait_gil")):
        with pytest.raises(PexError, match="Collect"):
            build_report(made, query)


def in_library(name):
    return replace(symbol(name), file="/usr/lib/python3.11/threading.py")


CONDITION = in_library("threading:Condition.wait")


def with_idlers():
    paths = {0: [waits("work", cpu=700, disk=300)], 1: [waits("beat", sleep=1000)], 2: [waits("fetch", network=1000)]}
    paths |= {
        3: [waits("accept", network=1000)],
        4: [waits("take", waits("stall", sleep=60), waits(CONDITION, lock=940))],
    }
    paths |= {number: [waits("take", waits(CONDITION, lock=1000))] for number in range(5, 12)}
    return collection(paths=paths, threads=threads("Main", "beat", "client", "door", *(f"pool-{n}" for n in range(8))))


@pytest.mark.parametrize("kind", [None, "waits"])
def test_idle_threads_are_set_apart_and_waits_for_an_answer_are_not(kind):
    report = build_report(with_idlers(), Query(screen=20, type=kind))
    waited = {row["procedure"] for row in report.rows if row.get("wait_us") or row.get("inline_wait_us")}
    assert waited == {"work", "fetch", "stall"}
    assert "9.94 s of idle threads' wait is left out: pool ×8 (lock), beat (sleep)" in table(with_idlers(), type=kind)


@pytest.mark.parametrize("asked", [{"screen": None}, {"unfolded": True}, {"match": ("take",)}, {"by": ("thread",)}])
def test_other_reports_keep_idle_threads(asked):
    report = build_report(with_idlers(), Query(**{"screen": 20, "view": "flat", **asked}))
    assert report.rows.fields["inline_wait_lock_us"].total == 7940 * MS


@pytest.mark.parametrize("count", [2, 3, 8])
@pytest.mark.parametrize(
    "where",
    [
        waits("transfer", lock=1000),
        waits(native("pthread_mutex_lock"), lock=1000),
        waits("log", waits(in_library("logging:Handler.acquire"), lock=1000)),
        waits("enter", waits(in_library("threading:Semaphore.acquire"), waits(CONDITION, lock=1000))),
    ],
)
def test_deadlocked_threads_are_not_idle(where, count):
    paths = {0: [waits("work", cpu=700)]} | {number + 1: [where] for number in range(count)}
    made = collection(paths=paths, threads=threads("Main", *(f"pool-{number}" for number in range(count))))
    assert build_report(made, Query(screen=20)).idling is None


def test_a_wait_in_a_library_goes_to_the_programs_function():
    inner = replace(symbol("subprocess:wait"), file="/usr/lib/python3.11/subprocess.py")
    made = collection(waits("convert", waits(inner, child=200)))
    assert [row["procedure"] for row in build_report(made, Query(type="waits")).rows] == ["convert"]


def test_a_program_that_only_sleeps_is_not_set_apart():
    made = collection(paths={0: [waits("nap", sleep=1000)], 1: [waits("blip", cpu=5)]}, threads=threads("Main", "b"))
    assert "sleep" in line(table(made), "nap")


def test_a_busy_workers_wait_for_its_next_job_is_set_apart():
    worker = "concurrent.futures.thread:_worker"
    tree = collection(waits("boot", waits(worker, waits("view", cpu=100, lock=50), lock=850)))
    inner, whole = figures(100, lock=50), figures(100, lock=900)
    rows = [waits("boot", cum=whole), waits(worker, lock=850, cum=whole), waits("view", cpu=100, lock=50, cum=inner)]
    for made in (tree, collection(flat={0: rows})):
        report = build_report(made, Query(screen=20))
        assert {(row["cum_wait_lock_us"], row["cum_elapsed_us"]) for row in report.rows} == {(50_000, 150_000)}


def test_a_jobs_causes_add_up_to_its_wait():
    assert list(divided(100, [10, 0, 0, 0, 0, 0, 70, 0, 0]).values()) == [10, 0, 0, 0, 0, 0, 70, 0, 20]
    assert list(divided(100, [100, 0, 200, 0, 0, 0, 0, 0, 0]).values()) == [33, 0, 67, 0, 0, 0, 0, 0, 0]
