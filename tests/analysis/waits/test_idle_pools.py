"""A built-in queue and a lock are waited for in the same way, and only the first leaves a thread idle."""

import sys

import pytest

from pex.analysis.waits.idle import without_idling
from pex.records.reader import read_collection
from tests.command import PROGRAMS


@pytest.mark.parametrize(
    "keys",
    [
        {"type": "*STATS"},
        pytest.param({"dtaorg": "*HIER"}, marks=pytest.mark.slow),
        pytest.param({"dtaorg": "*HIER", "builtins": True}, marks=pytest.mark.slow),
        pytest.param({"type": "*PROFILE", "prftype": "*JOB"}, marks=pytest.mark.slow),
    ],
    ids=["flat", "tree", "builtins", "samples"],
)
def test_a_pool_on_a_simple_queue_is_idle_and_stuck_threads_are_not(pex, keys):
    outcome = pex.collect(sys.executable, PROGRAMS / "pool_and_deadlock.py", definition=pex.define(**keys))
    _, idling = without_idling(read_collection(outcome.collection))
    assert idling.threads == {("take", "lock"): 6, ("iterate", "lock"): 6}
