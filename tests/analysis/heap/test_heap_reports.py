"""The flat, tree, callers and source reports on a heap, and its first screen."""

from dataclasses import replace

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.errors import PexError
from pex.model.symbol import Symbol, SymbolKind
from pex.render.page import Page
from pex.render.terminal.table import as_table
from tests.analysis.build import MS, builtin, call, collection, job, native, pick
from tests.analysis.heaps import held, installed, with_heap
from tests.analysis.traces import FAMILY, event, rows, traced

MB = 10**6
OUTER, FRAME = (installed("numpy", "outer"), 9), (installed("pandas", "DataFrame"), 7)
SHOP = with_heap(
    held(["main@1", "build@2", FRAME, OUTER], 60 * MB),
    held("main@1 build@3", 30 * MB),
    held(["main@2", "audit@4", (builtin("list.append"), 0)], 5 * MB, peak=0, left=5 * MB, thread=2),
    held("main@3 audit@4", 10 * MB, thread=1),
    paths={0: [call("main", cpu=1)]},
    **FAMILY,
)


def screen(made, **query):
    return "".join(as_table(build_report(made, Query(screen=25, **query)), Page(140, False, "pex report")))


def peaks(made=SHOP, column="peak_bytes", **query):
    return [(row["procedure"], row[column] // MB) for row in rows(made, type="heap", **query)]


def test_data_has_a_row_for_each_procedure_that_allocated():
    assert peaks() == [("outer", 60), ("build", 30), ("audit", 10)]
    assert peaks(column="cum_peak_bytes", sort="cum_peak")[:2] == [("main", 100), ("build", 90)]


def test_charging_back_looks_through_libraries():
    found = rows(SHOP, type="heap", by=("statement",), charge_back=True)
    assert pick(found, "procedure", "line", "source", "peak_bytes", "charged_through") == [
        ("build", 2, "statement 2", 60 * MB, "DataFrame"),
        ("build", 3, "statement 3", 30 * MB, None),
        ("audit", 4, "statement 4", 10 * MB, None),
    ]


def test_a_person_gets_the_own_statements_unless_other_code_is_asked_for():
    assert peaks(screen=25) == [("build", 60), ("build", 30), ("audit", 10)]
    assert peaks(screen=25, by=("procedure",)) == peaks(screen=25, unfolded=True) == peaks()
    assert peaks(screen=25, match=("DataFrame",)) == [("DataFrame", 60)]


def test_an_installed_program_is_its_own_code():
    script = Symbol(SymbolKind.PYTHON, "lint", "__main__", "<module>", "/src/bin/lint", 1)
    made = with_heap(held([(script, 8), (installed("lint", "main"), 2), (installed("lint", "check"), 3), OUTER], MB))
    assert peaks(made, charge_back=True) == [("check", 1)]


def test_the_tree_is_ranked_by_cumulative_figures():
    tree = pick(rows(SHOP, type="heap", view="tree"), "depth", "procedure", "cum_peak_bytes", "peak_bytes")
    assert tree[:4] == [
        (0, "main", 100 * MB, 0),
        (1, "build", 90 * MB, 30 * MB),
        (2, "DataFrame", 60 * MB, 0),
        (3, "outer", 60 * MB, 60 * MB),
    ]
    assert peaks(column="cum_unfreed_bytes", view="tree", sort="unfreed")[:2] == [("main", 5), ("audit", 5)]
    assert peaks(view="tree", charge_back=True) == [("main", 0), ("build", 90), ("audit", 10)]


def test_callers():
    found = rows(SHOP, type="heap", callers=True, match=("audit",), by=("statement",))
    assert pick(found, "caller", "caller_line", "cum_bytes") == [("main", 3, 10 * MB), ("main", 2, 5 * MB)]
    assert rows(SHOP, callers=True) == rows(SHOP, type="heap", callers=True)
    calls = collection(call("main", call("pay", cpu=1)))
    assert rows(calls, callers=True) == rows(calls, type="callers")


def test_owners_and_filters():
    assert pick(rows(SHOP, type="heap", by=("job",)), "pid", "bytes") == [(100, 100 * MB), (200, 5 * MB)]
    assert peaks(threads=("worker",)) == [("audit", 10)]
    assert peaks(column="bytes", jobs=("gzip",)) == [("audit", 5)]
    assert peaks(under=("build",)) == [("outer", 60), ("build", 30)]
    assert peaks(column="bytes", match=("list.append",)) == [("audit", 5)]


def test_a_source_listing_has_every_line():
    found = rows(SHOP, type="heap", source=True, charge_back=True, top=1)
    assert pick(found, "line", "peak_bytes") == [(1, 0), (2, 60 * MB), (3, 30 * MB), (4, 0), (5, 0)]
    assert "build in /src/app.py · 90.0 MB at the peak" in screen(SHOP, source=True)


def test_the_first_screen_answers_in_sentences():
    text = screen(SHOP)
    assert "Peak: 100 MB. build (app.py:2, through DataFrame) held 60.0 MB, and build (app.py:3) 30.0 MB." in text
    assert "Never freed: 5.00 MB. audit (app.py:4) left 5.00 MB when called from main:2." in text
    assert "outer" not in text
    assert "Held at the end: 5.00 MB" in screen(replace(SHOP, jobs=[job(signal=9), job(200)]))
    assert "calls" in rows(SHOP)[0]
    assert "No allocation was found." in screen(with_heap())


def test_a_long_table_folds_slight_rows_but_no_leak():
    made = with_heap(
        held("main big", 90 * MB), held("main leak", 5, left=5), *(held(f"main f{n}", 9) for n in range(40))
    )
    assert pick(rows(made, type="heap", screen=25), "procedure", "omitted") == [("big", 0), ("leak", 0), (None, 40)]


def test_the_first_screen_ranks_by_what_was_held_and_then_by_churn():
    made = with_heap(
        held("main spike", 200 * MB),
        held("main churn", 500 * MB, peak=0),
        held("main leak", 50 * MB, peak=0, left=50 * MB),
        held("main table", MB),
        *(held(f"main f{n}", 2 * MB, peak=100) for n in range(2)),
    )
    assert [row["procedure"] for row in rows(made, screen=25)] == ["spike", "leak", "table", "churn", None]


def keepers(*paths, **more):
    [row] = rows(with_heap(*paths, **more), type="heap", charge_back=True)
    return row["peak_caller"], row["unfreed_caller"]


def test_the_caller_for_whom_memory_stays_is_named():
    audit, render = held("main audit@3 parse", MB, left=MB), held("main render parse", 10 * MB, peak=0)
    assert keepers(audit, render) == ("audit:3", "audit:3")
    assert keepers(audit, held("main render parse", 10 * MB)) == (None, "audit:3")
    assert keepers(audit, held("main log parse", MB, left=MB), render)[1] == "audit:3, log:1"
    assert keepers(*(held(f"main f{n} parse", MB, left=MB) for n in range(5)), render) == (None, None)
    assert keepers(audit, held("main log parse", 5 * MB, left=5 * MB)) == (None, None)
    assert keepers(audit, render, sample_bytes=2 * MB) == (None, None)
    text = screen(with_heap(audit, render))
    assert "parse (app.py:1) left 1.00 MB when called from audit:3." in text
    assert text.count("audit:3") == 3


def test_that_caller_may_be_far_above():
    paths = [held("main audit@3 load parse", MB, left=MB), held("main render load parse", 10 * MB, peak=0)]
    assert keepers(*paths, held("main check parse", MB, peak=0))[1] == "audit:3"


def test_the_work_of_the_interpreter_itself_is_one_row():
    def system(name, program):
        return native(name, program), 0

    start = [system("_start", "python3.11"), system("parse", "libpython3.11.so.1.0")]
    made = with_heap(
        held([*start, system("_PyArena_Malloc", "libpython3.11.so.1.0")], 2 * MB),
        held([system("start_thread", "libc.so.6"), system("allocate_dtv", "ld-linux-x86-64.so.2")], MB),
        held([system("start_thread", "libc.so.6"), system("inflate", "libz.so.1")], 4 * MB),
        held("main", 9 * MB),
    )
    assert peaks(made, charge_back=True) == [("main", 9), ("inflate", 4), (None, 3)]
    assert "_PyArena_Malloc" not in screen(made, type="heap", view="tree")
    assert ("_PyArena_Malloc", 2) in peaks(made)
    assert peaks(made, charge_back=True, match=("_PyArena_Malloc",)) == [("_PyArena_Malloc", 2)]


def test_a_sampled_heap_has_margins():
    variances = {f"{name}_variance": 0 for name in ("bytes", "unfreed_bytes")}
    made = with_heap(
        held("main a", 90 * MB, peak_bytes_variance=9 * MB, **variances),
        held("main b", 80 * MB, peak_bytes_variance=16 * MB),
        sample_bytes=MB,
    )
    assert peaks(made, "peak_margin_bytes") == [("a", 6), ("b", 8)]
    assert peaks(made, "cum_peak_margin_bytes", view="tree")[0] == ("main", 10)
    assert "Peak: 170 MB ± 10.0 MB. a (app.py:1) held 90.0 MB ± 6.00 MB" in screen(made)
    assert "Never freed: no sample, so under about 3.00 MB." in screen(made)
    assert "0 B never freed" not in screen(made, type="heap")
    assert "3.00 MB or less allocated" in screen(with_heap(held("main a", 0), sample_bytes=MB), type="heap")
    assert rows(SHOP, type="heap")[0]["peak_margin_bytes"] is None


OLD = traced(
    event("alloc", "main load", "malloc", address=16, bytes=3 * MB),
    event("alloc", "main save", "malloc", address=32, bytes=2 * MB),
    event("alloc", "", "malloc", address=48, bytes=MB),
    event("free", "main", "free", address=16),
)


def test_a_trace_without_totals_has_a_tree_and_callers():
    assert peaks(OLD, "cum_peak_bytes", view="tree") == [("main", 5), ("load", 3), ("save", 2), (None, 1)]
    assert pick(rows(OLD, type="heap", callers=True, match=("save",)), "caller", "cum_bytes") == [("main", 2 * MB)]


def test_a_trace_without_totals_is_not_set_beside_the_kernels_peak():
    made = replace(OLD, jobs=[replace(job(), usage={"peak_memory_bytes": 9 * MB})])
    assert "Peak: 6.00 MB" in screen(made)
    assert "kernel" not in screen(made)


def test_a_short_name_keeps_its_line():
    assert "f  app.py:2" in screen(with_heap(held("f@2", MB)), type="heap", sort="peak")


def test_a_window_comes_from_the_events_though_there_are_totals():
    both = replace(OLD, heap=with_heap(held("main", 7 * MB)).heap)
    assert peaks(both) == [("main", 7)]
    assert peaks(both, since_ns=2 * MS, until_ns=2 * MS) == [("save", 2)]


@pytest.mark.parametrize(
    ("made", "query", "message"),
    [
        (SHOP, {"since_ns": 1}, "only their totals"),
        (SHOP, {"by": ("instruction",)}, "--by instruction does not apply"),
        (SHOP, {"view": "tree", "callers": True}, "two different reports"),
        (SHOP, {"view": "tree", "source": True}, "no tree"),
        (SHOP, {"depth": 2}, "only to a tree"),
        (OLD, {"by": ("statement",)}, "needs lines"),
        (OLD, {"type": "growth", "by": ("statement",)}, "needs lines"),
        (replace(SHOP, heap=None, intact=False, definition_text="heap = true", warnings=["Cut."]), {}, "totals. Cut."),
        (collection(call("main")), {}, "pex run MEMORY"),
    ],
)
def test_refusals(made, query, message):
    with pytest.raises(PexError, match=message):
        rows(made, **{"type": "heap"} | query)
