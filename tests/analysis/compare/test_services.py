"""Comparing requests and waits."""

import sys

import pytest

from pex.analysis.compare.comparison import Gate, compare
from pex.analysis.query.query import Query
from pex.model.errors import PexError
from pex.render.comparison import as_data
from tests.analysis.build import MS, call, collection, rows
from tests.analysis.services.test_sql import shop

PROGRAM = """
import sys, time
def application(environ, start_response):
    start_response("200 OK", [])
    time.sleep(float(sys.argv[1]) if environ["PATH_INFO"] == "/cart" else 0)
    return []
for path in ["/cart", "/home"] * 2:
    application({"REQUEST_METHOD": "GET", "PATH_INFO": path}, lambda *_: None)
"""


def changes(base, new, metric, *names, **query):
    table = as_data(compare(base, new, Query(**query), metric, Gate(10)), None)
    found = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    return [tuple(row[name] for name in (*names, "base", "new", "failed")) for row in found]


def test_the_statements_of_each_route():
    assert changes(shop(1), shop(25), "mean_sql_calls", "request") == [
        ("GET /orders/{id}", 1, 25, True),
        ("GET /cart", 2, 2, False),
        ("GET /", 2, 2, False),
    ]
    assert changes(shop(1), shop(25), "calls", "procedure", type="sql", requests=("/cart",)) == [("cart", 8, 8, False)]


def test_a_wait_that_changed_its_cause():
    base = collection(call("fetch", wait=300, wait_network=100 * MS, wait_lock=200 * MS))
    new = collection(call("fetch", wait=300, wait_network=250 * MS, wait_lock=50 * MS))
    assert changes(base, new, None, "cause", type="waits") == [
        ("network", 100_000, 250_000, True),
        ("lock", 200_000, 50_000, False),
    ]


def test_a_sort_by_a_latency_that_no_row_has_is_refused():
    with pytest.raises(PexError, match="no row here has one"):
        rows(shop(), by=("module",), sort="p99")


@pytest.mark.slow
def test_the_latency_of_each_route(pex):
    for name, pause in (("old", 0), ("new", 0.3)):
        pex("run", "SERVICE", "-q", "--name", name, "--", sys.executable, "-c", PROGRAM, pause)
    options = "--type", "requests", "--metric", "p99", "--request", "/cart", "--fail-over", "10"
    failed = pex("compare", "old", "new", *options, status=1)
    assert "p99_us rose by more than 10% in GET /cart (" in failed.stderr
    assert "Highest" in failed.stdout and "GET /home" not in failed.stdout
