"""What counts as growing, and the report on it."""

from dataclasses import replace

import numpy as np
import pytest

from pex.analysis.heap.trend import growth_rates
from pex.model.job import Thread
from pex.model.symbol import Symbol, SymbolKind
from tests.analysis.build import MS, job, pick
from tests.analysis.heap.test_heap_reports import screen
from tests.analysis.heaps import SECOND, held, installed, with_heap
from tests.analysis.traces import event, rows, traced

T = np.arange(65)
NOISE = np.random.default_rng(1).integers(0, 2000, len(T))
RUNNING = [job(ended=False)]


def rate(live):
    return growth_rates(T * SECOND, np.array([live], np.int64))[0]


@pytest.mark.parametrize(
    "live",
    [
        pytest.param(1000 * T, id="steady"),
        pytest.param(10**8 + 1000 * T, id="after a large start"),
        pytest.param(1000 * T + NOISE, id="under noise"),
        pytest.param(1000 * np.maximum(T - 40, 0), id="starting late"),
        pytest.param(8000 * (T // 8), id="in batches"),
        pytest.param(1000 * 2 ** np.ceil(np.log2(T + 1) - 0.1), id="doubling"),
    ],
)
def test_what_keeps_growing(live):
    assert rate(live) == pytest.approx(1000, rel=0.1)


@pytest.mark.parametrize(
    "live",
    [
        *(pytest.param(1000 * np.minimum(T, full), id=f"a cache full at {full}") for full in (8, 32, 52)),
        pytest.param(10_000 * np.minimum(T, 36) + NOISE, id="a cache with noise"),
        pytest.param(10**6 * (1 - np.exp(-T / 10)), id="a cache that fills ever more slowly"),
        *(pytest.param(1000 * (T % period), id=f"a sawtooth of {period}") for period in range(2, 45)),
        pytest.param(10**6 + NOISE, id="noise"),
        pytest.param(10**6 * (T > 50), id="one block"),
    ],
)
def test_what_does_not(live):
    assert rate(live) == 0


def test_a_leak_is_not_hidden_by_another_path_through_its_statement():
    made = with_heap(
        held("main remember put@3", 64_000, live=1000 * T),
        held("main batch put@3", 6 * 10**7, peak=1, live=10**6 * (T % 7)),
        held("main warm", 1, live=10**6 * np.minimum(T, 9)),
        jobs=RUNNING,
    )
    found = pick(
        rows(made, type="growth"), "procedure", "line", "callers", "growth_bytes_per_s", "grown_bytes", "trend"
    )
    assert found == [("put", 3, "main › remember", 1000, 64_000, "▁▂▂▃▄▄▅▅▆▇▇█")]
    assert "Growing: put (app.py:3) by 1.00 kB/s when called from remember:1 ▁▂▂▃" in screen(made)


def test_a_leak_that_is_spread_over_paths():
    made = with_heap(*(held(f"main f{n} put", 1, live=1000 * (n < T)) for n in range(64)), jobs=RUNNING)
    assert pick(rows(made, type="growth"), "procedure", "growth_bytes_per_s") == [("put", 1000)]


def test_freeing_all_before_the_exit_hides_nothing():
    made = with_heap(held("main leak", 1, live=[*1000 * T[:60], 30_000, 100, 100]))
    assert pick(rows(made, type="growth"), "growth_bytes_per_s", "live_bytes") == [(1000, 59_000)]
    assert "(but it was freed before the exit)" in screen(made)
    kept = screen(with_heap(held("main leak", 64_000, left=64_000, live=1000 * T)))
    assert "Growing: leak" in kept and "before the exit" not in kept


def test_a_server_that_went_idle_has_not_levelled_off():
    filled = held("main fill", 1, live=1000 * np.minimum(T, 40))
    assert pick(rows(with_heap(filled, jobs=RUNNING), type="growth"), "growth_bytes_per_s") == [(1000,)]
    assert rows(with_heap(filled, held("main serve", 1, live=NOISE), jobs=RUNNING), type="growth") == []
    assert "(until the whole heap went still at 40.0 s)" in screen(with_heap(filled, jobs=RUNNING))


def test_a_heap_that_stands_still_while_its_job_works_has_settled():
    busy = replace(job(ended=False), usage={"elapsed": 64 * SECOND, "cpu": 40 * SECOND, "wait_runqueue": 23 * SECOND})
    assert rows(with_heap(held("main fill", 1, live=1000 * np.minimum(T, 40)), jobs=[busy]), type="growth") == []


def test_an_import_is_no_growth():
    importer = Symbol(SymbolKind.PYTHON, "importlib", "importlib._bootstrap", "_find_and_load", "<frozen>", 1)
    loading = held(["<module>@2", (importer, 1), (installed("polars", "<module>"), 1)], 1, live=9000 * T)
    made = with_heap(loading, held("<module>@4", 1, live=1000 * T), jobs=RUNNING)
    assert pick(rows(made, type="growth"), "line") == [(4,)]


def test_a_short_run_has_no_growth_on_its_first_screen():
    made = with_heap(held("main fill", 1, live=1000 * T), jobs=RUNNING)
    made.heap.growth.time_ns //= 100
    assert "Growing" not in screen(made)


def test_the_tree_adds_up_the_paths_that_grow():
    paths = (
        held("main a put", 1, live=1000 * T),
        held("main b put", 1, live=2000 * T),
        held("main c put", 1, live=NOISE),
    )
    made = with_heap(*paths, jobs=RUNNING)
    tree = pick(rows(made, type="growth", view="tree"), "depth", "procedure", "growth_bytes_per_s")
    assert tree == [(0, "main", 3000), (1, "b", 2000), (2, "put", 2000), (1, "a", 1000), (2, "put", 1000)]
    assert len(rows(made, type="growth", view="tree", depth=1)) == 3
    assert pick(rows(made, type="growth", view="tree", match=("a",)), "procedure") == [("main",), ("a",), ("put",)]


def test_a_trace_without_totals_has_growth():
    events = []
    for n in range(1, 211):
        events.append(event("alloc", "main churn", "malloc", address=8, bytes=10**6))
        events.append(event("free", "main churn", "free", address=8))
        events.append(event("alloc", "main leak", "malloc", address=16 * n, bytes=3000))
    made = traced(*events, jobs=RUNNING, elapsed_ns=630 * MS)
    [(procedure, per_second, live)] = pick(rows(made, type="growth"), "procedure", "growth_bytes_per_s", "live_bytes")
    assert (procedure, per_second, live) == ("leak", pytest.approx(10**6, rel=0.02), 630_000)


def test_a_window():
    made = with_heap(held("main fill", 1, live=1000 * np.minimum(T, 30)), jobs=RUNNING)
    assert rows(made, type="growth") == []
    assert pick(rows(made, type="growth", until_ns=30 * SECOND), "growth_bytes_per_s") == [(1000,)]


def test_the_workers_of_a_pool_add_up_unless_they_replace_each_other():
    def pool(*series, jobs):
        paths = (held("main leak", 1, live=live, thread=n) for n, live in enumerate(series))
        return with_heap(*paths, jobs=jobs, threads=[Thread(n, 100 + n, "main") for n in range(2)])

    together = pool(1000 * T, 2000 * T, jobs=[job(100, ended=False), job(101, ended=False)])
    assert pick(rows(together, type="growth"), "growth_bytes_per_s", "jobs") == [(3000, 2)]
    assert pick(rows(together, type="growth", by=("job",)), "pid", "growth_bytes_per_s") == [(101, 2000), (100, 1000)]
    assert pick(rows(together, type="growth", jobs=("100",)), "growth_bytes_per_s") == [(1000,)]
    in_turn = pool(1000 * T * (T <= 32), 1000 * np.maximum(T - 32, 0), jobs=[job(100), job(101, ended=False)])
    assert pick(rows(in_turn, type="growth"), "growth_bytes_per_s", "jobs") == [(1000, 2)]
