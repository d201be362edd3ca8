"""The slowest requests keep call trees of their own, which say why they were slow."""

import json
import sys

import pytest

from tests.command import PROGRAMS

PROGRAM = PROGRAMS / "slow_requests.py"


def requests(pex, *options, collection="RUN"):
    """Each request's rows by their procedures. Its own is under `request`."""
    found = []
    for row in pex.report(collection, "--slowest", *options)["rows"]:
        found += [{"request": row}] * (row["depth"] == 0)
        found[-1].setdefault(row["procedure"], row)
    return found


def served(pex, python, way, name="RUN"):
    took = json.loads(pex("run", "SERVICE", "--name", name, "--", python, PROGRAM, way).stdout)
    return {int(turn): us for turn, us in took.items()}


def pick(found, latency_us):
    """The request that took this long by the program's clock."""
    closest = min(found, key=lambda rows: abs(rows["request"]["latency_us"] - latency_us))
    assert closest["request"]["latency_us"] == pytest.approx(latency_us, rel=0.2)
    return closest


def assert_stalled(rows):
    assert 149_000 <= rows["stalls"]["cum_time_us"] <= rows["request"]["latency_us"]
    assert rows["stalls"]["cause"] == "sleep"
    assert (rows["SELECT ?"]["kind"], rows["SELECT ?"]["calls"]) == ("statement", 30)


def test_wsgi_through_fork_kill_and_merge(pex, python):
    took = served(pex, python, "wsgi")
    found = requests(pex, 10, "--request", "/orders/*")
    latencies = [rows["request"]["latency_us"] for rows in found]
    assert (len(found), latencies) == (10, sorted(latencies, reverse=True))
    assert_stalled(next(rows for rows in found if "stalls" in rows))
    assert pick(found, took[7])["request"]["cum_wait_us"] >= 299_000
    assert sum("stalls" in rows for rows in found) == 1
    assert pex.report("RUN", "--type", "requests", "--request", "/orders/*")["rows"][0]["max_us"] == pytest.approx(
        latencies[0], rel=0.001
    )

    (child,) = requests(pex, 3, "--request", "/child")
    (whole,) = pex.report("RUN", "--type", "requests", "--request", "/child")["rows"]
    assert child["request"]["pid"] != found[0]["request"]["pid"]
    assert child["request"]["cum_cpu_us"] == pytest.approx(whole["cpu_us"], rel=0.1)
    assert child["computes"]["cum_cpu_us"] >= 45_000
    assert child["stalls"]["cum_wait_us"] >= 149_000
    assert len(pex.report("RUN", "--slowest", 1, "--request", "/child")["rows"]) < 1000

    text = pex("report", "RUN", "--slowest", 2).stdout
    assert all(part in text for part in ("GET /orders/{id} took", "the median of 31 is", "stalls", "SELECT ?"))


@pytest.mark.slow
def test_a_merge_keeps_the_slowest_of_all(pex):
    for name in "AB":
        served(pex, sys.executable, "wsgi", name)
    pex("merge", "A", "B", "--output", "both.pex")
    both, *each = (
        [rows["request"]["latency_us"] for rows in requests(pex, 10, "--request", "/orders/*", collection=name)]
        for name in ("both.pex", "A", "B")
    )
    assert both == sorted(each[0] + each[1], reverse=True)[:10]


@pytest.mark.parametrize("way", ["asgi", pytest.param("gevent", marks=pytest.mark.slow)])
def test_interleaved_requests_keep_their_own(pex, way):
    took = served(pex, sys.executable, way)
    found = requests(pex, 10)
    (stalled,) = [rows for rows in found if "stalls" in rows]
    assert_stalled(stalled)
    awaiting = pick([rows for rows in found if rows is not stalled], took[7])
    assert 299_000 <= awaiting["fetches" if way == "asgi" else "pauses"]["cum_await_us"] <= took[7]
    assert "SELECT ?" not in awaiting
    suspended = pex.outcome("RUN")["fetches" if way == "asgi" else "pauses"]
    assert 900 <= suspended["p50_us"] < 299_000 <= suspended["max_us"] <= max(took.values())
    assert all(rows["request"]["cum_time_us"] <= 1.02 * rows["request"]["latency_us"] for rows in found)
    if way == "asgi":
        assert stalled["computes"]["cum_cpu_us"] >= 45_000


def test_native_transactions_within_batches(pex, built):
    definition = pex.define(type="*STATS", dtaorg="*HIER", requests=["*ALL *ALL transaction", "*ALL *ALL batch"])
    pex("run", definition, "--name", "RUN", "--", built(PROGRAMS / "slow_requests.c", "gcc -O1 -pthread"))
    for name, count in (("transaction", 10), ("batch", 2)):
        found = requests(pex, 10, "--request", name)
        (stalled,) = [rows for rows in found if "stalls" in rows]
        assert len(found) == count
        assert 199_000 <= stalled["stalls"]["cum_time_us"] <= stalled["request"]["latency_us"]
        ended_us = max(rows["request"]["started_us"] + rows["request"]["latency_us"] for rows in found)
        assert ended_us <= pex.report("RUN")["collection"]["elapsed_us"]


def test_refusals(pex):
    pex("run", "CALLTREE", "--name", "RUN", "--", "true")
    assert "pex run SERVICE" in pex.refusal_in_process("report", "RUN", "--slowest", 1)
    assert "10 or less" in pex.refusal_in_process("report", "RUN", "--slowest", 11)
    assert "--flat does not apply" in pex.refusal_in_process("report", "RUN", "--slowest", 1, "--flat")


ASYNC_VIEW = """
import asyncio, time
from asgiref.sync import async_to_sync
def hold(woken):
    began = time.monotonic_ns()
    def wake():
        global held_ns
        held_ns = time.monotonic_ns() - began
        woken.set_result(None)
    woken.get_loop().call_later(0.1, wake)
async def view():
    global around_ns
    woken = asyncio.Future()
    woken.get_loop().call_soon(hold, woken)
    began = time.monotonic_ns()
    await woken
    around_ns = time.monotonic_ns() - began
    time.sleep(0.1)
def application(environ, start_response):
    async_to_sync(view)()
    return []
application({"REQUEST_METHOD": "GET", "PATH_INFO": "/"}, print)
print(held_ns / 1000, around_ns / 1000)
"""


def test_a_thread_that_waits_for_an_async_view_as_djangos_does(pex):
    """The loop's callbacks run inside the suspension, and the view's own readings lie around it."""
    printed = pex("run", "SERVICE", "--name", "RUN", "--", sys.executable, "-c", ASYNC_VIEW).stdout
    held_us, around_us = map(float, printed.split())
    [rows] = requests(pex, 1)
    request = rows["request"]
    assert request["cum_wait_sleep_us"] == rows["view"]["cum_wait_sleep_us"] > 0
    assert 99_000 <= 0.99 * held_us <= rows["view"]["cum_await_us"] <= 1.01 * around_us
    assert request["cum_wait_us"] <= request["latency_us"]
    assert 190_000 <= request["cum_time_us"] <= 1.02 * request["latency_us"]
