"""Margins of error: how they add up, and how reports show them."""

import json

import numpy as np
import pytest

from pex.analysis.compare.comparison import Gate, compare
from pex.analysis.merge.collections import merge
from pex.analysis.query.query import Query
from pex.model.errors import PexError
from tests.analysis.build import MS, by, call, collection, pick, rows
from tests.render.pages import payroll, written


def with_errors(made, **errors):
    """For each procedure, the bias and the standard deviation of each of its paths, in milliseconds."""
    found = np.array([errors.get(made.symbols[number].procedure, (0, 0)) for number in made.tree.location])
    made.tree.metrics |= {"cpu_bias": found[:, 0] * MS, "cpu_variance": (found[:, 1] * 1000) ** 2}
    return made


def mixed(**more):
    tiny = call("tiny", calls=1_000_000, cpu=100)
    made = collection(call("main", call("loop", tiny, cpu=100), call("long", cpu=600, wait=200)), **more)
    return with_errors(made, loop=(10, 3), tiny=(10, 4), long=(1, 0))


def test_biases_add_up_and_deviations_add_as_squares():
    columns = ("procedure", "inline_margin_us", "inline_estimated", "cum_margin_us", "cum_estimated")
    expected = {
        ("main", 0, False, 31_000, True),
        ("long", 1000, False, 1000, False),
        ("loop", 16_000, True, 30_000, True),
        ("tiny", 18_000, True, 18_000, True),
    }
    for query in ({"view": "flat"}, {"view": "tree"}, {"type": "callers"}):
        assert set(pick(rows(mixed(), **query), *columns)) == expected
    assert json.loads(written(mixed(), "json"))["collection"]["cpu_margin_us"] == 31_000


def test_recursion_counts_once():
    made = with_errors(collection(call("walk", call("step", call("walk", cpu=50)), cpu=50)), walk=(5, 0))
    assert by(rows(made, view="flat"))["walk"]["cum_margin_us"] == 10_000


def test_a_table_marks_only_estimates():
    assert written(mixed(), width=100).splitlines()[2:12] == [
        "1,000,003 calls · 800 ms CPU ± 31.0 ms · 200 ms wait · 2.00 ms of overhead removed",
        "",
        "Call tree. % is of 1.00 s in counted procedures.",
        "    %  █CPU ░wait    total        ±      CPU    wait     self      calls  procedure",
        "100.0  ████████░░  ~1.00 s  31.0 ms  ~800 ms  200 ms        0          1  main  app.py:1",
        " 80.0  ██████░░     800 ms            600 ms  200 ms   800 ms          1  ├─ long  app.py:1",
        " 20.0  ██          ~200 ms  30.0 ms  ~200 ms       0  ~100 ms          1  └─ loop  app.py:1",
        " 10.0  █           ~100 ms  18.0 ms  ~100 ms       0  ~100 ms  1,000,000     └─ tiny  app.py:1",
        "",
        "~ is an estimate, as the calls are short; ± is its 95% margin.",
    ]


def test_folded_rows_have_the_margin_of_their_sum():
    small = [call(f"f{number}", cpu=10) for number in range(16)]
    made = with_errors(collection(call("main", *small, cpu=500)), **{f"f{number}": (1, 1) for number in range(16)})
    line = next(line for line in written(made, view="flat", top=1).splitlines() if "16 more" in line)
    assert "~160 ms  24.0 ms" in line


def test_a_large_margin_is_said_first():
    made = with_errors(collection(call("main", cpu=100), intact=False), main=(30, 0))
    first = next(line for line in written(made, width=200).splitlines() if line.startswith("!"))
    assert "100 ms, may be off by 30.0 ms" in first and "PGMPROF" in first
    assert "may be off" not in written(mixed())


@pytest.mark.parametrize("loss", [{}, {"lost": 5}, {"lost_more": True}, {"intact": False}], ids=str)
def test_counts_are_called_exact_only_if_nothing_is_missing(loss):
    text = written(with_errors(collection(call("main", cpu=100), **loss), main=(30, 0)), width=200)
    assert ("exact" in text, "killed" in text) == (not loss, False)


def test_a_collection_without_margins_has_none():
    report = json.loads(written(payroll(), "json"))
    assert report["collection"]["cpu_margin_us"] is None
    columns = ("inline_margin_us", "inline_estimated", "cum_margin_us", "cum_estimated")
    assert set(pick(report["rows"], *columns)) == {(None,) * 4}
    with pytest.raises(PexError, match="has no margins"):
        rows(payroll(), sort="margin")


def test_merging_keeps_margins_only_if_all_have_them():
    merged = merge([mixed(name=name) for name in "ABCD"], "ABCD", "SUM")
    assert by(rows(merged, view="flat"))["tiny"]["inline_margin_us"] == 4 * 10_000 + 2 * 8000
    merged = merge([mixed(name="A"), payroll(name="B")], "AB", "SUM")
    assert by(rows(merged, view="flat"))["tiny"]["inline_margin_us"] is None
    assert "The margins of times are left out, because B has none." in merged.warnings


@pytest.mark.parametrize(("errors", "fails"), [((0, 0), True), ((30, 0), True), ((0, 15), False)])
def test_the_gate_allows_for_chance_but_not_for_a_bias(errors, fails):
    base, new = (with_errors(collection(call("step", cpu=ms), overhead_removed_ns=0), step=errors) for ms in (100, 150))
    assert compare(base, new, Query(), None, Gate(10)).failed is fails
