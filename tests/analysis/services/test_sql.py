"""The sql report, and statements in files, tables, merges and comparisons."""

from dataclasses import replace

import pytest

from pex.analysis.compare.comparison import Gate, compare
from pex.analysis.merge.collections import merge
from pex.analysis.query.query import Query
from pex.analysis.services.sql import repeated_statements
from pex.model.columns import NONE
from pex.model.errors import PexError
from pex.model.sql import Executions
from pex.model.symbol import Symbol, SymbolKind
from pex.records.reader import read_collection
from pex.records.writer import write_collection
from tests.analysis.build import MS, call, collection, pick, rows

ITEM = 'SELECT "item"."id", "item"."name", "item"."price", "item"."weight" FROM "item" WHERE "item"."id" = ?'
MAIN, ORDERS, ORDER, CARTS, CART, HOME = range(6)


def shop(repeats=25):
    sql = [
        Executions(ITEM, ORDERS, ORDER, 0, 4 * repeats, 0, 59 * MS, 2 * MS, repeats),
        Executions(ITEM, NONE, MAIN, 0, 0, 0, MS, MS),
        Executions(ITEM, HOME, ORDER, 0, 2, 0, 10 * MS, 9 * MS, 1),
        Executions(ITEM, CARTS, CART, 0, 8, 0, 20 * MS, 3 * MS, 2),
        Executions("VACUUM", NONE, NONE, 0, 1, 1),
    ]
    orders, carts, home = (Symbol(SymbolKind.REQUEST, "", "", f"GET /{path}") for path in ("orders/{id}", "cart", ""))
    served = call(orders, call("order", cpu=100), calls=4), call(carts, call("cart", cpu=50), calls=4), call(home)
    return collection(call("main", *served), has_sql=True, sql=sql)


def test_a_row_for_each_statement_and_caller():
    columns = "statement", "procedure", "calls", "elapsed_us", "max_us", "repeats", "request"
    assert pick(rows(shop(), type="sql"), *columns) == [
        (ITEM, "order", 102, 70_000, 9000, 25, "GET /orders/{id}"),
        (ITEM, "cart", 8, 20_000, 3000, 2, "GET /cart"),
        ("VACUUM", None, 1, 0, None, None, None),
    ]


@pytest.mark.parametrize(
    ("options", "calls"),
    [
        ({"by": ("statement",)}, [110, 1]),
        ({"match": ("cart",)}, [8]),
        ({"match": ('*from "item"*',)}, [102, 8]),
        ({"requests": ("/orders/*", "/")}, [102]),
        ({"sort": "mean"}, [8, 102, 1]),
    ],
)
def test_options(options, calls):
    assert [row["calls"] for row in rows(shop(), type="sql", **options)] == calls


def test_requests_have_their_sql_calls():
    found = pick(rows(shop(), type="requests"), "request", "sql_calls", "mean_sql_calls")
    assert found == [("GET /orders/{id}", 100, 25), ("GET /cart", 8, 2), ("GET /", 2, 2)]
    assert {row["sql_calls"] for row in rows(replace(shop(), has_sql=False, sql=[]), type="requests")} == {None}


def test_it_is_refused_where_statements_were_not_timed():
    with pytest.raises(PexError, match="sql = true"):
        rows(collection(call("main")), type="sql")
    assert rows(collection(call("main"), has_sql=True), type="sql") == []


def test_a_repeated_statement_is_pointed_out(pex):
    pex.has_true_figures = False
    for name, repeats in (("many.pex", 25), ("few.pex", 9)):
        write_collection(shop(repeats), pex.cwd / name, replace=False)
    assert read_collection(pex.cwd / "many.pex").sql == shop().sql
    for options in ((), ("--type", "sql")):
        text = " ".join(pex.in_process("report", "many.pex", *options).split())
        assert "N+1: GET /orders/{id} repeats a statement from order (app.py:1), up to 25 times in one request" in text
        assert "N+1" not in pex.in_process("report", "few.pex", *options)
    assert "SELECT … FROM item WHERE item.id = ?" in text
    question = "select sum(calls) from sql_statements where procedure = 'order'"
    assert pex.in_process("query", "many.pex", question, "--format", "csv").split()[-1] == "102"


@pytest.mark.parametrize(
    ("statement", "is_named"),
    [
        ("COMMIT", False),
        ("SELECT ?", False),
        ("SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL", False),
        ("BEGIN; SELECT ? FROM t", True),
    ],
)
def test_what_a_driver_sends_around_each_query_is_not_pointed_out(statement, is_named):
    repeated = Executions(statement, ORDERS, ORDER, 0, 100, 0, MS, MS, 25)
    assert bool(repeated_statements(shop(), [repeated])) == is_named


def test_merging_adds_up_and_keeps_the_peaks():
    merged = merge([shop(), replace(shop(30), name="LATER")], ["a", "b"], "BOTH")
    assert pick(rows(merged, type="sql"), "calls", "max_us", "repeats")[0] == (224, 9000, 30)
    mixed = merge([shop(), replace(shop(), name="LATER", has_sql=False, sql=[])], ["a", "b"], "BOTH")
    assert (mixed.has_sql, mixed.warnings) == (False, ["SQL statements are left out, because b did not time them."])


def test_a_gate_on_the_number_of_statements():
    found = compare(shop(1), shop(25), Query(type="sql"), "calls", Gate(fail_over=10))
    [failed] = [change for change in found.changes if change.failed]
    assert (failed.pair.shown["statement"], failed.pair.shown["procedure"], failed.base, failed.new) == (
        ITEM,
        "order",
        6,
        102,
    )
