"""Samples belong to the requests that they are in. The program's own clocks are the oracle."""

import json
import sys

import pytest

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from tests import command
from tests.collectors.samples.native import PROGRAMS
from tests.collectors.samples.toil import run

SERVER = PROGRAMS / "serves_requests.py"
SHORT_REQUESTS = """\
import ctypes, sys, time
count_to = ctypes.CDLL(sys.argv[1]).count_to
def burn():
    end = time.thread_time() + 0.0003
    while time.thread_time() < end: count_to(20000)
def left(): burn()
def right(): burn()
def application(environ, start_response): globals()[environ["PATH_INFO"][1:]]()
for path in ["/left", "/right"] * 1000:
    application({"REQUEST_METHOD": "GET", "PATH_INFO": path}, None)
"""
IN_TRIO = """\
import pathlib, time, trio
async def application(scope, receive, send):
    began = time.monotonic()
    await trio.sleep(2 if scope["path"] == "/slow" else 1)
    pathlib.Path(scope["path"][1:]).write_text(str((time.monotonic() - began) * 1e3))
async def main():
    async with trio.open_nursery() as nursery:
        for path in "/slow", "/quick":
            nursery.start_soon(application, {"type": "http", "method": "GET", "path": path}, None, None)
trio.run(main)
"""
UNKNOWN_HUB = """\
import time
def application(environ, start_response): time.sleep(0.2)
hub = {"__name__": "gevent.hub", "application": application}
exec("def run(): application({'REQUEST_METHOD': 'GET', 'PATH_INFO': '/'}, None)", hub)
hub["run"]()
"""
MANY_PATHS = """\
import itertools, time
def application(environ, start_response): time.sleep(0.003)
for letters in itertools.product("bdglmnrstvz", repeat=3):
    application({"REQUEST_METHOD": "GET", "PATH_INFO": "/" + "a".join(letters)}, None)
"""


def about(milliseconds):
    return pytest.approx(milliseconds * 1000, rel=0.2, abs=120_000)


def by_name(pex, samples):
    return {row["request"]: row for row in pex.report(samples.path, "--type", "requests")["rows"]}


@pytest.mark.every_python
def test_web_requests(pex, python):
    assert_web_requests(pex, python)


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{"prftype": "*PGM"}, {"pgm": ["serves_requests.py __main__ look_up"]}], ids=str)
def test_a_request_keeps_the_samples_whose_callers_are_left_out(pex, keys):
    assert_web_requests(pex, sys.executable, **keys)


def assert_web_requests(pex, python, **keys):
    samples = run(pex, python, SERVER, keys={"requests": True, **keys})
    measured, rows = json.loads(samples.process.stdout), by_name(pex, samples)
    assert rows.keys() == {"GET /shop/orders/{id}", "POST /checkout", "GET /prices/{id}"}
    assert rows["GET /shop/orders/{id}"]["elapsed_us"] == about(measured["slept"])
    assert rows["GET /shop/orders/{id}"]["wait_sleep_us"] == about(300)
    assert rows["GET /prices/{id}"]["await_us"] / 1000 == samples.awaited(measured["awaited"], 2)
    lost_us = samples.info["lost"] * 1000
    assert 700 * measured["burned"] - lost_us < rows["POST /checkout"]["cpu_us"] < 1300 * measured["burned"]
    assert {row[name] for row in rows.values() for name in ("calls", "p50_us", "p99_us", "max_us")} == {None}
    assert b"secret" not in str(samples.collection.symbols).encode()
    narrowed = pex.report(samples.path, "--flat", "--request", "/shop/*")["rows"]
    assert "look_up" in {row["procedure"] for row in narrowed}
    assert sum(row["samples"] + row["await_samples"] for row in narrowed) < 0.2 * measured["burned"]
    assert not [row for row in samples.rows if row["kind"] == "request"]
    assert "POST /checkout" in pex.in_process("report", samples.path)


@pytest.mark.every_python
def test_a_request_has_its_work_in_a_pool(pex, python):
    assert_pools(pex, python, "by_thread", "by_two_threads", "by_late_await")


@pytest.mark.slow
@pytest.mark.parametrize("prftype", ["*JOB", "*PGM"])
def test_the_pools_and_task_groups_of_frameworks(pex, prftype):
    pytest.importorskip("anyio"), pytest.importorskip("asgiref")
    assert_pools(pex, sys.executable, "by_anyio", "by_asgiref", "by_inner_application", prftype=prftype)


def assert_pools(pex, python, *ways, **keys):
    """Its total is its latency, however many threads and tasks work for it at a time."""
    samples = run(pex, python, PROGRAMS / "serves_with_pools.py", *ways, keys={"requests": True, **keys})
    measured, rows = json.loads(samples.process.stdout), by_name(pex, samples)
    for way in ways:
        row, jobs = rows[f"GET /{way}"], 1 + (way == "by_two_threads")
        assert row["sampled_us"] / 1000 == samples.awaited(measured[way], 2), way
        assert row["wait_sleep_us"] / 1000 == samples.awaited(300 * jobs, 2 * jobs), way
    preface = build_report(samples.collection, Query(screen=20)).preface
    assert "work" not in {
        row["procedure"] for table in preface if "blocked" in table.listing.title for row in table.rows
    }


@pytest.mark.parametrize("prftype", ["*JOB", pytest.param("*PGM", marks=pytest.mark.slow)])
def test_a_native_procedure_is_a_request(pex, toiler, prftype):
    keys = {"requests": ["* * first"], "prftype": prftype}
    samples = run(pex, toiler, keys=keys, input="first:200\nsecond:100\n")
    rows = by_name(pex, samples)
    assert list(rows) == ["first"]
    assert 140_000 - samples.info["lost"] * 1000 < rows["first"]["cpu_us"] < 260_000
    assert "cannot tell one request" in pex.refusal_in_process(
        "report", samples.path, "--type", "requests", "--sort", "p99"
    )


@pytest.mark.slow
def test_a_request_that_is_over_when_its_sample_is_read(pex, compile_c):
    """The stack of a thread that uses an extension is copied at once, and named later."""
    extension = compile_c("calls_back.so", "-shared", "-fPIC", command.PROGRAMS / "calls_back.c")
    samples = run(pex, sys.executable, "-Sc", SHORT_REQUESTS, extension, keys={"requests": True})
    rows = pex.report(samples.path, "--flat", "--request", "/left")["rows"]
    in_left = {row["procedure"]: row["cum_samples"] for row in rows}
    assert in_left.get("right", 0) < 0.15 * samples.ms("right")
    assert in_left["left"] > 0.8 * samples.ms("left")


@pytest.mark.slow
def test_the_number_of_names_is_bounded(pex):
    rows = by_name(pex, run(pex, sys.executable, "-c", MANY_PATHS, keys={"requests": True}))
    assert len(rows) <= 1001
    assert rows["(other requests)"]["wait_us"] > 0


@pytest.mark.slow
def test_the_suspensions_that_are_not_found_are_absent_and_said_to_be(pex):
    samples = run(pex, sys.executable, "-c", UNKNOWN_HUB, keys={"requests": True})
    assert by_name(pex, samples)["GET /"]["await_us"] is None
    for options in ([], ["--type", "requests"]):
        assert "suspended tasks of gevent" in " ".join(pex.in_process("report", samples.path, *options).split())


@pytest.mark.slow
@pytest.mark.parametrize("thread", ["main", "other"])
def test_the_suspensions_of_greenlets(pex, thread):
    pytest.importorskip("gevent")
    samples = run(pex, sys.executable, PROGRAMS / "serves_in_greenlets.py", thread, keys={"requests": True})
    measured, rows = json.loads((pex.cwd / "measured.json").read_text()), by_name(pex, samples)
    assert list(rows)[:2] == ["GET /slow", "GET /quick"]
    for name in ("slow", "quick"):
        assert rows[f"GET /{name}"]["await_us"] == about(measured[name]), name
    awaiting = {row["procedure"] for row in pex.report(samples.path, "--flat")["rows"] if row["cum_await_samples"]}
    assert ("pause" in awaiting, "Hub.run" in awaiting) == (True, False)
    assert "suspended tasks" not in " ".join(pex.in_process("report", samples.path, "--type", "requests").split())


@pytest.mark.slow
def test_the_suspensions_of_trios_tasks(pex):
    pytest.importorskip("trio")
    rows = by_name(pex, run(pex, sys.executable, "-c", IN_TRIO, keys={"requests": True}))
    for name in ("slow", "quick"):
        assert rows[f"GET /{name}"]["await_us"] == about(float((pex.cwd / name).read_text())), name
