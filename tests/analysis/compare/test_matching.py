"""Which rows of two runs are the same code."""

from dataclasses import replace

import pytest

from pex.analysis.compare.comparison import Gate, compare
from pex.analysis.query.query import Query
from pex.model.native import NativeObject
from pex.model.symbol import Symbol, SymbolKind
from tests.analysis.build import call, collection, native, symbol


def changes(base, new, **more):
    """Each run is its symbols with their calls."""
    runs = [collection(*(call(name, calls=calls) for name, calls in run.items()), **more) for run in (base, new)]
    found = compare(*runs, Query(), "calls", Gate()).changes
    return sorted((change.status, change.base, change.new) for change in found)


def script(program, procedure):
    return Symbol(SymbolKind.PYTHON, program, "__main__", procedure, f"/src/{program}", 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (symbol("f"), replace(symbol("f"), file="/venv/lib/app.py", line=90)),
        (symbol("pay.old:f"), symbol("pay.new:f")),
        (script("v1.py", "f"), script("v2.py", "f")),
        (native("f", "libt.so.1.2"), native("f", "libt.so.2")),
        (native("f", "t.cpython-311-x86_64-linux-gnu.so"), native("f", "t.cpython-313-x86_64-linux-gnu.so")),
        (native("f", "pay-old"), native("f", "pay-new")),
        (native("f", file="/src/t.c", line=3), native("f")),
        (native("f.isra.0"), native("f.constprop.2")),
        (native("f(int) [clone .part.1]"), native("f(int)")),
    ],
)
def test_what_moved_is_the_same(before, after):
    assert changes({before: 1}, {after: 2}) == [("changed", 1, 2)]


@pytest.mark.parametrize(
    ("before", "after"),
    [("f", "g"), ("pay.a:<module>", "pay.b:<module>"), ("a:<module>", "b:<module>"), (native("f(int)"), native("f()"))],
)
def test_other_code_is_new_or_vanished(before, after):
    assert changes({before: 1}, {after: 2}) == [("new", 0, 2), ("vanished", 1, 0)]


def test_namesakes_in_other_modules_stay_apart():
    assert changes({"p.a:f": 1, "p.b:f": 9}, {"p.b:f": 9, "p.a:f": 2}) == [("changed", 1, 2), ("same", 9, 9)]


def test_lambdas_go_by_order_or_else_together():
    def at(line):
        return replace(symbol("<lambda>"), line=line)

    assert changes({at(1): 1, at(2): 9}, {at(2): 1, at(3): 9}) == [("same", 1, 1), ("same", 9, 9)]
    assert changes({at(1): 1, at(2): 9}, {at(1): 5, at(2): 1, at(3): 9}) == [("changed", 10, 15)]


def stripped(*functions):
    return {native(f"pay+{address:#x}"): calls for address, calls in functions}


def test_stripped_functions_are_followed_past_one_that_grew_and_one_that_came():
    base = stripped((0x100, 1), (0x120, 2), (0x160, 3), (0x200, 4), (0x300, 5), (0x310, 6), (0x340, 7))
    new = stripped((0x100, 1), (0x120, 2), (0x160, 3), (0x200, 99), (0x250, 4), (0x400, 50), (0x410, 60), (0x440, 7))
    assert [each for each in changes(base, new) if each[0] != "same"] == [
        ("changed", 5, 50),
        ("changed", 6, 60),
        ("new", 0, 99),
    ]


def test_stripped_functions_that_cannot_be_told_count_together():
    base, new = stripped((0x100, 1), (0x200, 2)), stripped((0x110, 3), (0x180, 4), (0x300, 5))
    assert changes(base, new) == [("changed", 3, 12)]


def test_in_one_build_an_address_is_a_name():
    same_build = [NativeObject("pay", "/opt/pay", "ab12", 2)]
    assert changes(stripped((0x100, 1)), stripped((0x200, 1)), objects=same_build) == [
        ("new", 0, 1),
        ("vanished", 1, 0),
    ]
