"""A request that is in progress at the attach is counted, with what it does from then on, and has no latency."""

import sys

import pytest

from tests.collectors.events.test_holders import stuck
from tests.collectors.requests.test_requests import PROGRAMS, calls_in, requests_of, slow
from tests.command import PATIENCE_S


def attached(pex, definition, *command):
    with stuck(pex, *command) as job:
        pex("start", "LATE", definition, "--pid", job.pid)
        job.stdin.close()
        assert job.wait(PATIENCE_S) == 0
    pex("stop", "LATE")
    return pex.outcome("LATE")


def assert_counted(outcome, works):
    [(name, row)] = requests_of(outcome).items()
    assert (name, row["calls"], row["unfinished"]) == ("GET /orders/{id}", 5, 2)
    assert (calls_in(outcome, "*", "work"), calls_in(outcome, "*", "idle"), outcome.calls("idle")) == (works, 0, 5)


@pytest.mark.every_python
def test_wsgi_in_threads(pex, python):
    assert_counted(attached(pex, "SERVICE", python, PROGRAMS / "under_way.py", "threads"), 5)


@pytest.mark.slow
@pytest.mark.every_python
def test_bodies_that_are_being_streamed(pex, python):
    outcome = attached(pex, "SERVICE", python, PROGRAMS / "streaming.py")
    rows = {name: (row["calls"], row["unfinished"]) for name, row in requests_of(outcome).items()}
    assert rows == {"GET /generator": (2, 1), "GET /iterator": (2, 1), "GET /slow-client": (2, 1)}
    assert [calls_in(outcome, name, "work") for name in rows] == [4, 4, 4]
    assert (calls_in(outcome, "*", "idle"), outcome.calls("idle")) == (0, 6)


@pytest.mark.slow
def test_wsgi_in_greenlets(pex):
    assert_counted(attached(pex, "SERVICE", sys.executable, PROGRAMS / "under_way.py", "greenlets"), 5)


@pytest.mark.slow
@pytest.mark.every_python
def test_asgi_with_middleware_that_starts_a_task(pex, python):
    outcome = attached(pex, "SERVICE", python, PROGRAMS / "under_way.py", "tasks")
    [row] = requests_of(outcome).values()
    assert (row["calls"], row["unfinished"], outcome.calls("work")) == (5, 2, 10)
    assert (calls_in(outcome, "*", "work"), calls_in(outcome, "*", "idle")) == (10, 0)


@pytest.mark.parametrize("dtaorg", ["*HIER", slow("*FLAT")])
def test_a_native_transaction(pex, built, dtaorg):
    definition = pex.define(dtaorg=dtaorg, requests=["*ALL *ALL post"])
    outcome = attached(pex, definition, built(PROGRAMS / "under_way.c", "gcc -O1"))
    assert [(row["calls"], row["unfinished"]) for row in requests_of(outcome).values()] == [(4, 1)]
