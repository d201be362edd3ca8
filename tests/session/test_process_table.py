"""A job's entry in the process table, from its own journal and from looks at it."""

import os
import signal

import pytest

from pex.process.observation import Meter, Observation
from pex.process.procfs import read_stat
from pex.session.process_table import ProcessEntry, _add_observations


@pytest.mark.parametrize(("told", "ended"), [({"ended_tick": 300, "own_totals": {"cpu": 1}}, 300), ({}, 200)])
def test_a_look_that_began_before_the_job_does_not_end_it_early(told, ended):
    process = ProcessEntry(pid=7, born=1, began_tick=200, **told)
    _add_observations([process], [Observation(7, 1, 1, Meter("sh", 100, 100), own_pid=7, ended_tick=100)])
    assert process.ended_tick == ended


def test_a_job_first_seen_as_it_is_reaped_keeps_its_pid():
    """Under another pid it would not be matched with its journal, and be listed twice."""
    stat, offsets = read_stat(os.getpid()), set()
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So that the kernel reaps each while it is looked at.
    try:
        for _ in range(500):
            pid = os.posix_spawnp("true", ["true"], os.environ)
            while os.path.exists(f"/proc/{pid}"):
                offsets.add(Observation.first(pid, stat, 0).own_pid - pid)
    finally:
        signal.signal(signal.SIGCHLD, previous)
    assert offsets == {0}
