"""Merging heaps: totals add up, the highest peak stands, and growth lies end to end."""

from dataclasses import fields

import numpy as np
import pytest

from pex.model.heap import MOST_POINTS
from pex.model.memory import MemoryUse
from pex.records import invariants
from tests.analysis.build import MS, call, collection, pick
from tests.analysis.fleet import fleet
from tests.analysis.heaps import held, with_heap
from tests.analysis.traces import rows


def live_bytes(heap):
    return heap.growth.live_bytes(np.zeros(len(heap.stacks), np.int64), 1)[0].tolist()


def test_totals_add_up_and_the_highest_peak_stands():
    small = with_heap(held("main@1 load@2", 100, left=10, live=(100, 10)))
    large = with_heap(held("main@1 load@2", 300, live=(300, 0)), held("main@4", 5, left=5, live=(5, 5)))
    large.heap.peak_ns = 2 * MS
    merged = fleet(small, large)
    invariants.check(merged)
    found = pick(rows(merged, type="heap", by=("statement",)), "line", "source", "bytes", "peak_bytes", "unfreed_bytes")
    assert found == [(2, "statement 2", 400, 300, 10), (4, "statement 4", 5, 5, 5)]
    assert merged.heap.peak_ns == merged.origins[1].offset_ns + 2 * MS
    assert live_bytes(merged.heap) == [100, 10, 305, 5]


def test_each_job_keeps_what_its_peak_was_made_of():
    parts = [with_heap(held("main", size)) for size in (100, 300)]
    for part, size in zip(parts, (100, 300), strict=True):
        part.jobs[0].memory = MemoryUse(**{field.name: 0 for field in fields(MemoryUse)} | {"heap": size, "slack": 7})
    found = pick(rows(fleet(*parts), type="memory"), "part", "resident_bytes")
    assert [each for each in found if each[1]] == [("heap", 300), ("slack", 7), ("heap", 100), ("slack", 7)]


def test_variances_add_up_whatever_the_rates_of_sampling():
    parts = [with_heap(held("main", 10**6, bytes_variance=10**6), sample_bytes=every) for every in (1000, 4000)]
    merged = fleet(*parts, with_heap(held("main", 10**6)))
    margins = [rows(each, type="heap")[0]["margin_bytes"] for each in (*parts, merged)]
    assert margins[2] == pytest.approx(np.hypot(*margins[:2]), abs=2)


def test_many_runs_keep_a_bounded_number_of_points():
    merged = fleet(*(with_heap(held("main", 7, live=(7,) * 33), elapsed_ns=40_000 * MS) for _ in range(40)))
    assert live_bytes(merged.heap) == [7] * MOST_POINTS


def test_a_heap_that_only_some_have_is_left_out():
    merged = fleet(with_heap(held("main", 1), paths={0: [call("main", cpu=1)]}), collection(call("main", cpu=1)))
    assert merged.heap is None
    assert merged.warnings == ["The heap's totals are left out, because 1.pex did not keep them."]
