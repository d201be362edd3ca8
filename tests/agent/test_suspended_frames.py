"""Generators, coroutines and greenlets: resuming is no call, and a suspended frame takes no time."""

import sys

import pytest

from tests.command import PROGRAMS
from tests.sanitized import unless_sanitized


@pytest.mark.every_python
def test_generators(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "generators.py")
    for name in ("numbers", "inner", "outer", "catches", "travels"):
        assert (name, outcome[name]["calls"], outcome[name]["unfinished"]) == (name, 1, 0)
    assert outcome.calls("never_started") == 0
    assert outcome["consumer"]["calls_made"] == 1
    assert outcome["consumer"]["inline_wait_us"] > 350_000
    assert outcome["numbers"]["cum_elapsed_us"] < outcome["consumer"]["inline_wait_us"] / 2
    assert 45_000 < outcome.tree["<module>/outer/inner/burn"]["cum_cpu_us"] < 100_000
    assert outcome.tree["<module>/catches/f"]["calls"] == 3
    assert outcome.tree["<module>/afterwards"]["calls"] == 1


@pytest.mark.slow
def test_coroutines(pex, python):
    outcome = pex.unnoticed(python, PROGRAMS / "coroutines.py")
    own = {row["procedure"]: row for row in outcome.flat if row["program"] == "coroutines.py"}
    assert [own[name]["calls"] for name in ("main", "sleeper", "worker", "cancelled", "stream")] == [1, 1, 2, 1, 1]
    # Both are suspended for 0.4 s of the loop's time, however long a loaded machine takes over the rest.
    unsuspended_us = outcome.tree["<module>/run"]["cum_elapsed_us"] + own["main"]["cum_elapsed_us"] - 350_000
    assert 95_000 < own["sleeper"]["cum_wait_us"] < unsuspended_us
    assert own["sleeper"]["cum_cpu_us"] < 30_000
    assert 90_000 < own["worker"]["cum_cpu_us"] < 150_000
    assert own["cancelled"]["cum_elapsed_us"] < unsuspended_us
    assert not any(row["unfinished"] for row in outcome.flat)


@unless_sanitized("a greenlet's stack is copied away without the marks that tell its frames' bounds")
def test_greenlets_keep_their_own_time(pex):
    outcome = pex.unnoticed(sys.executable, PROGRAMS / "greenlets.py")
    assert [outcome.calls(name) for name in ("first", "second", "burn", "afterwards")] == [1, 1, 4, 1]
    for name in ("first", "second"):
        assert 90_000 < outcome.tree[f"<module>/{name}/burn"]["cum_cpu_us"] < 150_000
    outcome.assert_whole()
