"""Comparing heaps, by procedure and by statement."""

from dataclasses import replace

import pytest

from pex.analysis.compare.comparison import Gate, compare
from pex.analysis.query.query import Query
from pex.model.errors import PexError
from tests.analysis.build import call, collection
from tests.analysis.compare.test_gate import failing
from tests.analysis.heaps import held, installed, with_heap

MB = 10**6


def test_the_heap_is_compared_unless_the_metric_is_of_calls():
    base, new = (with_heap(held("main", size), paths={0: [call("main", cpu=100)]}) for size in (100, 111))
    assert (failing(base, new), failing(base, new, "cpu")) == (["main", "total"], [])


def test_the_peak_is_judged_closely_and_its_parts_loosely():
    base = with_heap(held("load", 50 * MB), held("save", 50 * MB))
    assert failing(base, with_heap(held("load", 57 * MB), held("save", 43 * MB)), "peak_bytes") == []
    assert failing(base, with_heap(held("load", 56 * MB), held("save", 56 * MB)), "peak_bytes") == ["total"]


@pytest.mark.parametrize(("size", "expected"), [(140, []), (160, ["main", "total"])])
def test_sampled_bytes_must_rise_by_three_standard_deviations(size, expected):
    base, new = (with_heap(held("main", n * MB, bytes_variance=n * MB), sample_bytes=MB) for n in (100, size))
    assert failing(base, new, "bytes") == expected


def test_statements_are_matched_by_their_text_though_they_moved():
    base, new = with_heap(held("main@1", 10), held("main@2", 20)), with_heap(held("main@2", 10), held("main@3", 25))
    new.heap.sources[0].lines.update({2: "statement 1", 3: "statement 2"})
    changes = compare(base, new, Query(by=("statement",)), None, Gate()).changes
    assert [(each.pair.shown["line"], each.base, each.new) for each in changes] == [(3, 20, 25), (2, 10, 10)]


def test_snapshots_are_compared_by_what_the_own_statements_hold():
    base, new = (with_heap(held(["main@4", (installed("orm", "fetch"), 1)], 99, left=left)) for left in (10, 30))
    found = compare(base, replace(new, elapsed_ns=2 * base.elapsed_ns), Query(), None, Gate())
    [change] = found.changes
    assert (found.new.metric, change.pair.shown["source"], change.amount) == ("unfreed_bytes", "statement 4", 20)


def test_statements_of_calls_are_refused():
    made = collection(call("main", cpu=1))
    with pytest.raises(PexError, match="only the heap"):
        compare(made, made, Query(by=("statement",)), None, Gate())
