"""Fixtures for the tests of traces."""

import pytest

from tests.collectors.events.traced import PROGRAMS, Traced


@pytest.fixture
def traced(pex):
    """Runs a command under a trace with these keys, and checks that it behaves as it does without."""

    def run(*command, status=0, compare=True, env=None, **keys):
        collect = pex.unnoticed if compare else pex.collect
        outcome = collect(*command, definition=pex.define(type="*TRACE", **keys), status=status, env=env)
        return Traced(outcome.collection, outcome.process)

    return run


@pytest.fixture
def outside(built):
    return built(PROGRAMS / "outside.c")
