"""The first screen of a service, and the time of a request that runs in several threads."""

from dataclasses import replace

import numpy as np

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.columns import NONE
from pex.model.metrics import STARTS_TASK
from pex.model.slowest import IS_FIRST, LATENCY, STARTED
from pex.model.symbol import Symbol, SymbolKind
from tests.analysis.build import MS, by, call, chain, collection, pick, rows, symbol
from tests.analysis.stacks.test_latency import timed
from tests.analysis.waits.test_waits import waits
from tests.render.pages import written

SEARCH = Symbol(SymbolKind.REQUEST, "", "", "GET /search")


def library(name):
    made = symbol(name)
    return replace(made, file=f"/usr/lib/python3.11/{made.module}.py")


def with_tasks(table, symbols, *names):
    starts = [symbols[each].procedure in names for each in table.location]
    table.labels[STARTS_TASK.name] = np.array(starts, np.int64)


def stalling():
    """Two of 200 requests sleep for 300 ms, in a pool's thread, while a middleware awaits it."""
    work = call(library("pool:work"), call("search", waits("rebuild", sleep=600), calls=200), calls=200)
    waiting = call("middleware", call(library("django.core:handle"), calls=200, **{"await": 600 * MS}), calls=200)
    server = [library(name) for name in ("runpy:run", "gunicorn:serve", "gunicorn:accept")]
    made = collection(call(SEARCH, waiting, calls=200), chain(server, call(SEARCH, work, calls=0)))
    timed(made, [MS] * 198 + [600 * MS // 2] * 2)
    slow = collection(call(SEARCH, waiting, work))
    location = np.array([made.symbols.index(each) for each in slow.symbols])[slow.tree.location]
    is_root = (slow.tree.parent == NONE).astype(np.int64)
    labels = {LATENCY.name: is_root * 600 * MS, STARTED.name: 0 * is_root, IS_FIRST.name: 0 * is_root}
    made.slowest = replace(slow.tree, location=location, labels=labels)
    with_tasks(made.slowest, made.symbols, "work")
    return made


def test_a_slow_tail_leads_with_its_route_and_its_function():
    text = " ".join(written(stalling()).split())
    assert "Slow tail: 2 of 200 calls of GET /search took 300 ms, and the median is 1.00 ms." in text
    assert text.index("100% of that was in rebuild (app.py:1), mostly sleep.") < text.index("Requests.")
    assert "More: --slowest 3 |" in text


def test_the_tree_has_the_requests_and_the_programs_own_code():
    for asked in ((), ("/search",)):
        report = build_report(stalling(), Query(screen=25, requests=asked))
        assert sorted(pick(report.rows, "depth", "procedure", "cum_time_us")) == [
            (0, "GET /search", 600_000),
            (1, "middleware", 600_000),
            (1, "search", 600_000),
            (2, "handle", 600_000),
            (2, "rebuild", 600_000),
        ]


def test_a_slow_requests_tree_leaves_out_the_libraries_above_the_program():
    assert " work " not in written(stalling(), slowest=1)
    assert " rebuild " in written(stalling(), slowest=1)
    assert " work " in written(stalling(), slowest=1, unfolded=True)


def test_a_request_that_waits_for_its_own_event_loop_was_awaiting():
    waiting = call(library("asgiref.current_thread_executor:run"), waits(library("threading:wait"), lock=102))
    loop = call(library("asyncio.runners:run"), waits(library("selectors:select"), network=100), cpu=2)
    pooled = call(SEARCH, loop, call("view", **{"await": 100 * MS}), calls=0)
    made = collection(call(SEARCH, waiting, waits("guard", lock=7)), call(library("pool:work"), pooled))
    with_tasks(made.tree, made.symbols, "view")
    row = by(rows(made, type="requests"), "request")["GET /search"]
    assert pick([row], "cause", "mean_cpu_us", "mean_wait_us", "mean_await_us") == [("await", 2000, 7000, 100_000)]


def test_a_tail_is_found_under_a_launcher_and_named_by_the_programs_function():
    made = collection(call(library("runpy:run"), call("look_up", call(library("json:load"), calls=200), calls=200)))
    timed(made, [], [MS] * 198 + [301 * MS] * 2, [MS] * 198 + [300 * MS] * 2)
    assert written(made).count("Slow tail") == 1
    assert "2 of 200 calls of look_up" in written(made)


def test_requests_that_had_no_room_in_the_tree_still_lead():
    for paths in ({}, {0: [call("main", cpu=5)]}):
        made = collection(paths=paths, flat={0: [call(SEARCH, calls=3, cum={"cpu": 9}), call("search", cpu=9)]})
        text = written(made)
        assert text.index("GET /search") < text.index(" main " if paths else " search ")
