"""The callers report, and the gate of --forbid that is built on it."""

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.errors import PexError
from pex.model.symbol import FOLDED_PATHS
from tests.analysis.build import builtin, call, chain, collection, pick, rows


def test_each_pair_has_its_calls_and_recursion_counts_once():
    made = collection(call("main", chain(["f"] * 10, call("f", wait=100)), call("g", call("f", calls=2, cpu=7))))
    assert pick(rows(made, type="callers", match=("f",)), "caller", "calls", "cum_elapsed_us", "cum_cpu_us") == [
        ("main", 1, 100_000, 0),
        ("f", 10, 100_000, 0),
        ("g", 2, 7000, 7000),
    ]
    assert pick(rows(made, type="callers", match=("main",)), "caller") == [(None,)]


def test_calls_whose_paths_were_folded_still_add_up():
    made = collection(
        paths={0: [call("main", call("f", cpu=9), call(FOLDED_PATHS, calls=4, cpu=3))]},
        flat={0: [call("f", calls=4, cpu=3)]},
    )
    assert pick(rows(made, type="callers", match=("f",)), "caller", "calls") == [("main", 1), ("(folded paths)", 4)]


def test_forbid_lists_every_caller_however_small():
    made = collection(call("main", *(call(f"c{n}", call(builtin("eval"))) for n in range(50)), cpu=100))
    report = build_report(made, Query(forbid=("eval", "absent"), screen=10))
    assert report.gate_failed
    assert sorted(pick(report.rows, "procedure", "caller")) == sorted(("eval", f"c{n}") for n in range(50))


def test_forbid_sees_import_frames_too():
    made = collection(call("importlib._bootstrap:_load", call("zipimport:get_code")))
    report = build_report(made, Query(forbid=("zipimport.*",), screen=10))
    assert report.gate_failed
    assert pick(report.rows, "procedure") == [("get_code",)]


def test_forbid_works_without_call_paths():
    report = build_report(collection(flat={0: [call("f", calls=2), call("g")]}), Query(forbid=("f",)))
    assert report.gate_failed
    assert pick(report.rows, "procedure", "caller", "calls") == [("f", None, 2)]


def test_forbid_with_tree_shows_the_paths():
    report = build_report(collection(call("main", call("f"), call("g"))), Query(forbid=("f",), view="tree"))
    assert report.gate_failed
    assert pick(report.rows, "procedure") == [("main",), ("f",)]


def test_a_passed_gate_says_what_it_could_not_see():
    report = build_report(collection(call("main")), Query(forbid=("eval",)))
    assert not report.gate_failed
    assert "builtins = true" in report.warnings[0]


def test_a_gate_does_not_pass_on_no_data():
    with pytest.raises(PexError, match="nothing to check"):
        build_report(collection(), Query(forbid=("eval",)))
