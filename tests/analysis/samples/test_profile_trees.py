"""Trees and callers from samples."""

import numpy as np
import pytest

from tests.analysis.build import big_collection, pick, rows, sampled_stacks
from tests.analysis.profiles import profiled, two_jobs


def tree(made, *names, **query):
    return pick(rows(made, view="tree", **query), "depth", *names)


def test_a_job_profile_has_a_call_tree():
    assert tree(profiled(), "procedure", "samples", "cum_samples", "cum_wait_samples", "percent") == [
        (0, "main", 0, 1000, 720, 100),
        (1, "rate", 550, 550, 0, 55),
        (1, "qsort", 100, 300, 0, 30),
        (2, "memcpy", 150, 150, 0, 15),
        (2, "rate", 50, 50, 0, 5),
        (1, "sleep", 0, 50, 700, 5),
        (2, "(kernel)", 50, 50, 0, 5),
    ]


def test_consecutive_frames_of_one_program_make_one_row():
    assert tree(profiled(), "program", "samples", by=("program",)) == [
        (0, "pay", 550),
        (1, "libc.so.6", 250),
        (2, "pay", 50),
        (2, "[kernel]", 50),
    ]


def test_charging_back_takes_system_code_out_from_between_callers():
    assert tree(profiled(), "procedure", "samples", "charged_samples", charge_back=True) == [
        (0, "main", 400, 400),
        (1, "rate", 600, 0),
    ]


def test_code_below_a_miss_moves_up():
    assert tree(profiled({"f miss g": 5, "f g": 1, "f miss": 2}), "cum_samples") == [(0, 8), (1, 6)]


def test_only_a_table_folds_recursion_and_import_frames():
    made = profiled({"f@1 f@1 f@2 importlib._bootstrap:_load importlib._bootstrap:_exec g": 5})
    assert len(tree(made)) == 6
    assert tree(made, "procedure", "recursive", screen=25) == [
        (0, "f", True),
        (1, "(import machinery)", False),
        (2, "g", False),
    ]


def test_match_depth_and_ranges_trim_a_call_tree():
    assert tree(profiled(), "procedure", match=("sleep",), depth=1) == [(0, "main"), (1, "sleep")]
    narrowed = tree(profiled(), "procedure", "cum_samples", ranges=("2012-2020",), by=("procedure",))
    assert narrowed == [(0, "main", 150), (1, "rate", 150)]


@pytest.mark.parametrize(("whole_stacks", "column"), [(True, "cum_samples"), (False, "samples")])
def test_jobs_are_roots_with_their_misses(whole_stacks, column):
    found = tree(two_jobs(whole_stacks=whole_stacks), "pid", "procedure", column, by=("job",), depth=0)
    assert found == [(0, 200, None, 400), (0, 100, None, 350)]


def test_a_program_profile_has_code_within_code():
    made = profiled({"rate:12": 7, "rate:12b": 5, "rate:13": 1, "main:4 kernel": 2, "miss": 9}, whole_stacks=False)
    assert tree(made, "level", "samples", "cum_samples") == [
        (0, "program", 13, None),
        (1, "module", 13, None),
        (2, "procedure", 13, None),
        (3, "statement", 12, None),
        (3, "statement", 1, None),
        (0, "procedure", 2, None),
    ]
    assert tree(made, "instruction", by=("instruction",))[4:6] == [(4, "add"), (4, "dec")]
    assert tree(made, "level", by=("module",), match=("tax.c",)) == [(0, "program"), (1, "module")]


def test_ranges_are_roots_above_their_code():
    assert tree(profiled(), "level", "samples", ranges=("2012-2020", "2020-2020", "3000-3001")) == [
        (0, "range", 150),
        (1, "procedure", 150),
        (2, "statement", 100),
        (2, "statement", 50),
        (0, "range", 50),
        (1, "procedure", 50),
        (2, "statement", 50),
    ]


def test_callers():
    found = rows(profiled(), type="callers", match=("rate",))
    assert pick(found, "caller", "calls", "cum_samples", "cum_cpu_us") == [
        ("main", None, 550, 550_000),
        ("qsort", None, 50, 50_000),
    ]
    assert pick(rows(profiled(), type="callers", match=("sleep",)), "cum_elapsed_us") == [(750_000,)]


def shaped(parent):
    made, count = profiled({f"m{n % 20}:f{n}": 1 for n in range(500)}), len(parent)
    place = np.random.default_rng(1).integers(0, 500, count)
    made.profile.stacks = sampled_stacks(place, place * 0, parent, np.ones(count, np.int64), place % 2)
    return made


def test_a_tree_5000_deep():
    found = tree(shaped(np.arange(5000) - 1), "cum_samples")
    assert (found[0], found[-1]) == ((0, 5000), (4999, 1))


def test_half_a_million_stacks():
    made = shaped(big_collection(500_000).tree.parent)
    assert sum(row["samples"] for row in rows(made)) == 500_000
    assert tree(made, "cum_samples", screen=25)[0] == (0, 500_000)
