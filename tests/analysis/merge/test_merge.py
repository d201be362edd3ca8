"""Merging: the sum has what its parts have, and reports can tell them apart again."""

from dataclasses import replace

import numpy as np
import pytest

from pex.analysis.merge.collections import merge
from pex.model.columns import NONE
from pex.model.errors import PexError
from pex.model.job import Method, Thread
from pex.model.samples.code import SourceFile
from pex.model.samples.profile import TimedSamples
from pex.records.reader import read_collection
from pex.records.writer import write_collection
from tests.analysis.build import MS, by, call, collection, coverage, job, pick, symbol
from tests.analysis.fleet import events_of, fleet, on, payroll
from tests.analysis.profiles import profiled
from tests.analysis.traces import event, rows, traced
from tests.render.pages import written
from tests.zos.made import MQ, NIGHT, imported


def test_calls_add_up_by_procedure_and_by_path():
    merged = fleet(payroll(), payroll(scale=2))
    assert pick(rows(merged, view="tree"), "depth", "procedure", "calls", "cum_cpu_us") == [
        (0, "main", 2, 45_000),
        (1, "pay", 30, 42_000),
        (2, "tax", 60, 12_000),
    ]
    assert (merged.elapsed_ns, merged.overhead_removed_ns) == (2000 * MS, 4 * MS)


@pytest.mark.parametrize("made", [payroll, profiled, events_of])
@pytest.mark.parametrize("apart", ["host", "collection", "job", "thread"])
def test_each_hosts_rows_are_those_of_its_own_collection(made, apart):
    query = {"by": (apart, "procedure"), "type": "io" if made is events_of else None}
    alone, merged = rows(made(), **query), rows(fleet(made(), made()), **query)
    names = [name for name in alone[0] if name not in ("host", "collection", "percent", "wait_percent", "margin")]
    for host in ("host0", "host1"):
        assert pick([row for row in merged if row["host"] == host], *names) == pick(alone, *names)


def test_calls_that_had_no_thread_keep_their_host_and_get_no_job():
    pooled = collection(paths={0: [call("main", cpu=1)], NONE: [call("work", cpu=5)]})
    merged = fleet(payroll(), pooled)
    assert pick(rows(merged, by=("host",)), "host", "inline_cpu_us") == [("host0", 15_000), ("host1", 6_000)]
    for apart in ("job", "thread"):
        work = by(rows(merged, by=(apart, "procedure"), match=("work",)))["work"]
        assert (work["host"], work["pid"]) == ("host1", None)
        assert len(rows(merged, type="task", by=(apart,))) == 2
    assert "merged across jobs" in written(merged, by=("job",))
    assert pick(rows(on("one", pooled), by=("host",)), "host", "inline_cpu_us") == [("one", 6_000)]


def test_jobs_add_up_by_host_and_a_peak_is_the_largest():
    jobs = [job(pid, method=Method.OUTSIDE, usage={"cpu": pid * MS, "peak_memory_bytes": pid}) for pid in (1, 2)]
    jobs[1].parent = 0
    merged = fleet(collection(jobs=jobs[:1], threads=[]), collection(jobs=jobs, threads=[]))
    assert pick(rows(merged, by=("host",)), "host", "jobs", "cpu_us", "peak_memory_bytes", "faults") == [
        ("host1", 2, 3000, 2, None),
        ("host0", 1, 1000, 1, None),
    ]
    tree = pick(rows(merged, view="tree"), "host", "pid", "depth")
    assert tree == [("host1", 1, 0), ("host1", 2, 1), ("host0", 1, 0)]


def test_a_procedure_is_one_though_it_moved_but_namesakes_stay_apart():
    def moved(name, line, folder="/src"):
        return call(replace(symbol(name), line=line, file=f"{folder}/app.py"))

    here = collection(moved("pay", 1), moved("<lambda>", 5), moved("size", 7), moved("size", 9))
    there = collection(moved("pay", 3, "/opt"), moved("<lambda>", 6, "/opt"), moved("size", 9, "/opt"))
    found = sorted(pick(rows(fleet(here, there)), "procedure", "line", "calls"))
    assert found == [("<lambda>", 5, 1), ("<lambda>", 6, 1), ("pay", 1, 2), ("size", 7, 1), ("size", 9, 2)]


def test_a_tree_and_a_flat_collection_make_a_flat_one():
    recursive = collection(call("f", call("f", cpu=2), cpu=1))
    merged = fleet(recursive, collection(flat={0: [call("f", cpu=1, cum={"cpu": 4})]}))
    assert pick(rows(merged), "calls", "inline_cpu_us", "cum_cpu_us") == [(3, 4000, 7000)]
    assert merged.warnings == ["Call paths are left out, because 1.pex is a flat collection."]


def test_a_figure_that_only_some_measured_is_absent():
    lacking = payroll()
    del lacking.tree.metrics["faults"]
    merged = fleet(payroll(), lacking)
    assert {row["inline_faults"] for row in rows(merged)} == {None}
    assert "faults is left out, because 1.pex did not" in merged.warnings[0]


def test_samples_and_system_calls_add_up_and_sources_are_joined():
    first, second = profiled(svc={("main:4 sleep", "a"): 1}), profiled(svc={("main:2", "b"): 2, ("main:3", "a"): 4})
    first.profile.sources[0] = SourceFile("/src/tax.c", "abc", {12: "twelve"})
    second.profile.sources[0] = SourceFile("/opt/tax.c", "abc", {13: "thirteen"})
    second.profile.timed_samples = TimedSamples(*np.array([[5], [1], [3], [0]]))
    merged = fleet(first, second)
    statements = pick(rows(merged, by=("statement",), match=("rate",)), "source", "samples")
    assert statements == [("twelve", 1100), ("thirteen", 100)]
    assert pick(rows(merged, type="svc"), "svc", "count") == [("a", 5), ("b", 2)]
    assert merged.profile.timed_samples.time_ns.tolist() == [1000 * MS + 5]
    assert merged.profile.timed_samples.stack.tolist() == [len(first.profile.stacks) + 1]
    assert first.profile.sources[0].lines == {12: "twelve"}


def test_different_builds_get_a_warning():
    other = profiled()
    other.profile.images[0] = replace(other.profile.images[0], build_id="ff")
    assert fleet(profiled(), profiled()).warnings == []
    assert "Several builds were sampled of pay" in fleet(profiled(), other).warnings[0]


def test_traces_lie_end_to_end():
    other = traced(event("open", "other", "/b", took=1), kinds="open read")
    merged = fleet(other, events_of())
    assert pick(rows(merged), "host", "time_us", "event", "object", "procedure") == [
        ("host0", 1000, "open", "/b", "other"),
        ("host1", 1_001_000, "open", "/a", "main"),
        ("host1", 1_002_000, "read", "/a", "load"),
    ]
    assert "RUN1 on host1, 2025-03-04 05:06" in written(merged, type="trace")


def test_heap_peaks_do_not_add_up_even_of_jobs_that_went_on():
    def held(size):
        return traced(
            event("alloc", "f", "malloc", address=16, bytes=size), kinds="alloc free", jobs=[job(ended=False)]
        )

    assert pick(rows(fleet(held(10), held(30), held(20)), type="heap"), "bytes", "peak_bytes") == [(60, 30)]


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (payroll(), profiled(), "0.pex is a *STATS collection, and 1.pex is a *PROFILE collection"),
        (events_of(), traced(event("open")), "0.pex traced open, read, and 1.pex traced open."),
        (payroll(), imported(*MQ), "0.pex was collected by pex, and 1.pex was imported from z/OS"),
        (profiled(), profiled(whole_stacks=False), "1.pex has no stacks"),
        (profiled(), profiled(svc={("main:2", "read"): 1}), "1.pex counted system calls"),
        (profiled(), replace(profiled(), profile=replace(profiled().profile, interval_ns=5 * MS)), "every 5 ms"),
    ],
)
def test_what_cannot_be_added_up_is_refused(first, second, said):
    with pytest.raises(PexError) as refusal:
        fleet(first, second)
    assert said in str(refusal.value)


def test_warnings_say_whose_they_are():
    merged = fleet(payroll(warnings=["All."]), payroll(warnings=["All.", "One."], intact=False))
    assert (merged.warnings, merged.complete) == (["All.", "One. (In 1.pex.)"], False)


def test_a_session_counts_once_and_by_its_latest_snapshot():
    early, other, third = (on(host, payroll()) for host in "abc")
    late = on("a", replace(payroll(scale=2), elapsed_ns=2 * early.elapsed_ns))
    both = merge([early, other], "12", "BOTH")

    def calls(*parts):
        merged = merge(parts, "12", "ALL")
        return by(rows(merged))["pay"]["calls"], *merged.warnings

    assert calls(early, early) == (10, "2 is left out, because 1 already holds it.")
    assert calls(early, late) == calls(early, both) == (20, "1 is left out, because 2 already holds it.")
    for overlapping in (late, merge([early, third], "12", "MORE")):
        with pytest.raises(PexError, match="1 and 2 both hold the session RUN of a"):
            calls(both, overlapping)


@pytest.mark.parametrize("query", [{"view": "tree"}, {"type": "task"}, {"by": ("host",)}, {"by": ("host", "step")}])
def test_imports_add_up_as_one_dump_does(query):
    merged, whole = merge([imported(*NIGHT), imported(*MQ)], "ab", "ALL"), imported(*NIGHT, *MQ)
    expected = rows(whole, **query)
    assert pick(rows(merged, **query), *expected[0]) == pick(expected, *expected[0])
    assert merged.elapsed_ns == whole.elapsed_ns
    assert ["count it twice" in warning for warning in merged.warnings] == [True]
    assert "SYSB" in written(merged, **query).partition("\n\n")[2]


def test_a_job_in_two_imports_gets_a_warning():
    merged = merge([imported(*NIGHT), replace(imported(*NIGHT), name="NEXT")], "ab", "ALL")
    assert [warning.partition(",")[0] for warning in merged.warnings] == ["Some jobs are in several imports"]


def test_an_import_that_a_merge_holds_counts_once():
    whole = imported(*NIGHT, *MQ)
    assert len(merge([merge([whole], "a", "ONE"), whole], "ab", "ALL").jobs) == len(whole.jobs)


def test_a_build_is_described_once():
    merged = fleet(payroll(**coverage("tiny")), payroll(**coverage("tiny")))
    assert (len(merged.objects), len(merged.skipped)) == (2, 1)


@pytest.mark.parametrize("made", [payroll, profiled, events_of])
def test_merging_in_steps_through_files_is_merging_at_once(made, tmp_path):
    parts = [on(f"host{number}", made(threads=[Thread(0, number, "t")]), f"RUN{number}") for number in range(3)]
    write_collection(merge(parts[1:], "bc", "TWO"), tmp_path / "two.pex", replace=False)
    stepwise = merge([parts[0], read_collection(tmp_path / "two.pex")], "ab", "ALL")
    at_once = merge(parts, "abc", "ALL")
    assert stepwise.origins == at_once.origins
    assert rows(stepwise, by=("thread",)) == rows(at_once, by=("thread",))


@pytest.mark.parametrize("made", [payroll, profiled, events_of])
@pytest.mark.parametrize("words", ["host", "collection", "job", "thread", "host,procedure", "collection,module"])
def test_tables_name_the_host(made, words):
    merged, words = fleet(made(), made()), tuple(words.split(","))
    queries = [{}, {"type": "task"}] if len(words) == 1 else [{}]
    for query in queries + [{"view": "tree"}] * (made is not events_of):
        assert "host1" in written(merged, by=words, **query).partition("\n\n")[2]
