"""Jobs that are quicker than those who watch them."""

import os
from types import SimpleNamespace

from pex.abi.session import Control, JournalEntry, JournalKind, Preload
from pex.process.observation import Meter, Observation
from pex.runner.collection.jobs import job_of
from pex.session.process_table import build_process_table
from pex.session.since import Since

TIMELINE = SimpleNamespace(began=0, was_on=lambda tick: True, ns=int, counted=lambda start, end: end - start)


def entry(kind, pid, ticks, name=b"", **more):
    made = JournalEntry(kind=kind, pid=pid, local_pid=pid, ticks=ticks, name=name, **more)
    made.size = len(bytes(made)) + len(name)
    return bytes(made) + name


def jobs(entries, observations=()):
    site = SimpleNamespace(uid=os.geteuid(), control=Control, read_journal=lambda offset: b"".join(entries))
    return [job_of(process, [], TIMELINE, 100) for process in build_process_table([site], list(observations), Since())]


def test_static_command_that_execs_and_ends_before_it_is_announced():
    [job] = jobs(
        [
            entry(JournalKind.JOB_BEGAN, 7, 20, b"second", born=5),
            entry(JournalKind.JOB_EXITING, 7, 30, b"second", born=5, status=3),
            entry(JournalKind.JOB_LAUNCHED, 7, 10, b"first", status=Preload.PRELOAD_PASSES_THROUGH),
        ]
    )
    assert (job.name, job.exit_status, job.joined_ns) == ("second", 3, 10)


def test_static_child_that_was_last_seen_before_its_exec():
    entries = [
        entry(JournalKind.JOB_BEGAN, 7, 10, b"sh", born=5),
        entry(JournalKind.JOB_LAUNCHED, 8, 20, b"child", parent=7, status=Preload.PRELOAD_PASSES_THROUGH),
        entry(JournalKind.JOB_REAPED, 8, 30),
    ]
    seen = Observation(8, 6, 7, Meter("sh", 15, 15), own_pid=8, arguments=["sh"])
    assert [job.name for job in jobs(entries, [seen])] == ["sh", "child"]


def test_killed_child_that_was_last_seen_before_its_exec():
    entries = [
        entry(JournalKind.JOB_BEGAN, 7, 10, b"sh", born=5),
        entry(JournalKind.JOB_BEGAN, 8, 20, b"child", born=6, parent=7),
        entry(JournalKind.JOB_REAPED, 8, 30, status=9),
    ]
    seen = Observation(8, 6, 7, Meter("sh", 15, 15), own_pid=8, arguments=["sh"])
    assert [job.name for job in jobs(entries, [seen])] == ["sh", "child"]
