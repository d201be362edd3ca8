"""Quantiles and slow tails, on hand-built histograms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pex.analysis.merge.collections import merge
from pex.analysis.stacks.tails import slow_tails
from pex.model.latencies import Entry, Latencies
from pex.records.reader import read_collection
from pex.records.writer import write_collection
from tests.analysis.build import MS, by, call, collection, rows

COLUMNS = ("p50_us", "p99_us", "max_us")


def timed(made, *lengths, kind=Entry.TIMED):
    """Adds the nanoseconds of single calls to the tree's rows, in turn."""
    row = np.repeat(np.arange(len(lengths)), [len(each) for each in lengths])
    ns = np.array([ns for each in lengths for ns in each], np.int64)
    more = Latencies(row, np.full_like(row, kind), np.full_like(row, kind != Entry.BOUND), ns, ns)
    made.tree.latencies = Latencies.joined([made.tree.latencies, more]).regrouped(np.arange(len(made.tree)))
    return made


def latency(made, name="f", **query):
    return [by(rows(made, view="flat", **query))[name][column] for column in COLUMNS]


@given(st.lists(st.integers(1000, 10**12) | st.integers(2**20, 2**20 + 2**17), min_size=1, max_size=300))
def test_quantiles_are_within_a_bucket_of_the_calls(lengths):
    made = timed(collection(call("f", calls=len(lengths))), lengths)
    median, p99, longest = latency(made)
    exact = [sorted(lengths)[len(lengths) * percent // 100] / 1000 for percent in (50, 99)]
    assert [median, p99] == pytest.approx(exact, rel=0.032)
    assert longest == max(lengths) / 1000


def test_one_slow_call_among_untimed_ones():
    assert latency(timed(collection(call("f", calls=100)), [300 * MS])) == [None, 300_000, 300_000]
    assert latency(timed(collection(call("f", calls=101)), [300 * MS])) == [None, None, 300_000]


def test_a_short_timed_call_says_nothing_of_the_untimed():
    assert latency(timed(collection(call("f", calls=2)), [5000])) == [None] * 3
    assert latency(timed(collection(call("f", calls=100)), [5000] * 99)) == [5, None, None]


def test_unfinished_calls_are_left_out():
    made = timed(collection(call("f", calls=10, unfinished=1)), [MS, 2 * MS, 4 * MS])
    assert latency(timed(made, [0] * 6, kind=Entry.UNFINISHED)) == [2000, 4000, 4000]


def test_calls_that_found_no_room_hide_what_they_could_exceed():
    made = timed(collection(call("f", calls=100)), [MS] * 70 + [50 * MS])
    assert latency(made)[0] == 1000
    made = timed(collection(call("f", calls=100)), [MS] * 49 + [2 * MS] * 20 + [50 * MS])
    assert latency(timed(made, [5 * MS], kind=Entry.BOUND)) == [None, 50_000, 50_000]


def two_paths():
    made = collection(call("a", call("f", calls=3)), call("b", call("f", calls=2)))
    return timed(made, [3 * MS], [MS] * 3, [18 * MS], [9 * MS] * 2)


def test_paths_and_callers_keep_their_own():
    made = two_paths()
    assert latency(made) == [1000, 9000, 9000]
    assert {row["caller"]: row["max_us"] for row in rows(made, type="callers", match=("f",))} == {"a": 1000, "b": 9000}
    assert [row["p50_us"] for row in rows(made, view="tree", sort="p50")] == [18_000, 9000, 3000, 1000]
    assert {row["max_us"] for row in rows(made, view="flat", by=("module",))} == {None}


def test_through_a_file_and_a_merge(tmp_path):
    write_collection(two_paths(), tmp_path / "a.pex", replace=False)
    first, second = (
        read_collection(tmp_path / "a.pex"),
        timed(collection(call("f", calls=4), name="B", elapsed_ns=MS), [20 * MS] * 4),
    )
    flat = collection(flat={0: [call("g")]}, name="C", elapsed_ns=MS)
    assert latency(merge([first, second], ["a", "b"], "BOTH")) == [9000, 20_000, 20_000]
    assert latency(merge([first, flat], ["a", "b"], "BOTH")) == [1000, 9000, 9000]
    assert latency(merge([first, collection(call("f"), name="D", elapsed_ns=MS)], ["a", "old"], "BOTH")) == [None] * 3


def test_a_tail_is_named_by_its_innermost_procedure():
    made = collection(call("handle", call("look_up", call("stall", calls=2), calls=200), calls=200))
    (tail,) = slow_tails(timed(made, [MS] * 198 + [301 * MS, 311 * MS], [300 * MS, 310 * MS], [299 * MS] * 2))
    assert (tail.symbol.procedure, tail.calls, tail.slow_calls, tail.median_ns) == ("look_up", 200, 2, None)
    assert (tail.least_slow_ns, tail.longest_ns) == (300 * MS, 310 * MS)


def test_an_idle_loop_has_no_tail():
    made = collection(call("run_once", call("Selector.select", calls=200), calls=200))
    assert slow_tails(timed(made, [901 * MS], [900 * MS])) == []


def test_rare_outliers_become_a_bound_and_change_no_figure():
    outliers = [MS * n for n in range(1, 40)] + [60 * MS, 90 * MS]
    made = timed(collection(call("f", calls=10**6), call("g", calls=100)), outliers, outliers)
    tree, before = made.tree, [latency(made, name) for name in "fg"]
    tree.latencies = kept = tree.latencies.without_outliers(tree["calls"], tree.location)
    assert kept.longest_ns[kept.row == 0].tolist() == [60 * MS, 90 * MS, 39 * MS]
    assert kept.count[kept.row == 1].sum() == len(outliers)
    assert [latency(made, name) for name in "fg"] == before
