"""Attached to a real server under load, the default report or a command that it suggests names each planted fault."""

import shlex
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.command import wait_until

PROGRAMS = Path(__file__).with_name("programs")
ORDERS, RATES, SEARCHES = 40, 20, 200
SERVERS = {
    "django": "-m gunicorn --bind 127.0.0.1:{port} --threads 4 django_shop:application",
    "fastapi": "-m uvicorn --host 127.0.0.1 --port {port} --no-access-log fastapi_shop:application",
    "gevent": "-m gevent_shop {port}",
}


def get(port, path):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status


def answers(port):
    with suppress(OSError):
        return get(port, "/rate") == 200


@pytest.fixture(params=SERVERS)
def server(request, pex, start_job):
    environment = {**pex.env, "PYTHONPATH": str(PROGRAMS), "PYTHONDONTWRITEBYTECODE": "1"}
    if request.param == "django":
        environment["DATABASE_PORT"] = str(request.getfixturevalue("postgresql"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, *SERVERS[request.param].format(port=port).split()]
    with subprocess.Popen(command, cwd=pex.cwd, env=environment) as process:
        try:
            wait_until(lambda: process.poll() is not None or answers(port))
            yield process.pid, port
        finally:
            process.terminate()


def suggested(pex, screen):
    """What each command on the line `More:` prints."""
    offers = " ".join(screen.partition("More: ")[2].split()).split(" | ")
    return [pex.in_process("report", "SHOP", *shlex.split(each)) for each in offers if "NAME" not in each]


@pytest.mark.slow
def test_the_first_screen_leads_to_each_fault(pex, server):
    pid, port = server
    pex("start", "SHOP", "SERVICE", "--pid", pid)
    paths = [f"/orders/{number}?token=hunter2" for number in range(ORDERS)] + ["/rate"] * RATES + ["/search"] * SEARCHES
    with ThreadPoolExecutor(3) as clients:
        assert set(clients.map(lambda path: get(port, path), paths)) == {200}
    pex("stop", "SHOP")
    screen = pex.in_process("report", "SHOP")
    assert answers(port)

    outcome = pex.outcome("SHOP")
    requests = {row["request"].split("/")[1]: row for row in outcome.rows("--type", "requests")}
    assert {name: row["calls"] for name, row in requests.items()} == {
        "orders": ORDERS,
        "rate": RATES,
        "search": SEARCHES,
    }
    statements = outcome.rows("--type", "sql", "--request", "*/orders/*")
    assert [row["calls"] for row in statements if "shop_item" in row["statement"]] == [25 * ORDERS]
    assert requests["orders"]["sql_calls"] == sum(row["calls"] for row in statements)
    assert requests["rate"]["p50_us"] >= 95_000
    assert requests["search"]["max_us"] >= 300_000 > 2 * requests["search"]["p50_us"]
    assert outcome["fetch_rate"]["cum_await_us"] >= RATES * 95_000
    assert outcome["rebuild_index"]["inline_wait_sleep_us"] == pytest.approx(600_000, rel=0.05)

    screens = [screen, *suggested(pex, screen)]
    for words in (["shop_item", "price_of", "N+1"], ["fetch_rate"], ["GET /search", "rebuild_index"]):
        assert any(all(word in each for word in words) for each in screens), (words, screen)
    with_no_rows = pex.in_process("report", "SHOP", "--slowest", 10, "--min-percent", 100, "--request", "/search")
    assert with_no_rows.count("GET /search took") == 10
    assert "hunter2" not in "".join(screens)
