"""A build that goes on from an earlier one equals a build from scratch, and reads only what is new."""

import os
from collections import Counter
from types import SimpleNamespace

import psutil
import pytest

from pex.abi.session import Control, JournalKind
from pex.collectors.calls import reader as calls_reader
from pex.collectors.events import build as event_build
from pex.collectors.speed import SpeedProbe
from pex.collectors.syscalls.slots import Slots
from pex.library import Library
from pex.process.observation import Meter, Observation
from pex.runner import lifecycle
from pex.runner.collection import jobs
from pex.runner.collection.build import build_collection
from pex.session import process_table
from pex.session.monitor import ProcessMonitor
from pex.session.session import Session
from pex.session.since import Since
from pex.session.timeline import Timeline
from pex.symbols.source import images
from tests.collectors.events.traced import Traced
from tests.command import wait_until
from tests.runner.test_quick_jobs import entry


@pytest.fixture
def work(monkeypatch):
    """Counts the journal entries, areas, slots and blocks that are decoded, and the job rows and images worked out."""
    done = Counter()

    def count(owner, function, name, amount=lambda *_: 1):
        real = getattr(owner, function)

        def counting(*arguments, **options):
            done[name] += amount(*arguments)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, function, counting)

    count(process_table._Replay, "_take", "entries")
    count(jobs, "job_of", "rows")
    count(event_build, "read_words", "blocks", lambda blocks, _: len(blocks))
    count(calls_reader, "Areas", "areas", lambda copies, _: len(copies))
    count(Slots, "_stack_of", "slots")
    count(images, "symbolize_despite_damage", "images")
    monkeypatch.setattr(event_build, "_SETTLING_NS", 2_000_000)
    monkeypatch.setattr(SpeedProbe, "read", lambda *_: None)  # Its thread can store a reading between two builds.
    return done


@pytest.fixture
def start(pex, puppet, work, monkeypatch):
    """Starts a session. The function that it returns builds both ways, compares, and returns the work of each."""

    def begin(**keys):
        puppet.start("NIGHT", pex.define(**keys))
        session = Session(Library(pex.library), "NIGHT")
        since = lifecycle.new_cursors(session)

        def build_both():
            wait_until(lambda: puppet.process.status() == psutil.STATUS_SLEEPING)
            made, amounts = [], []
            with session.locked(), monkeypatch.context() as patch:
                monitor, now = ProcessMonitor(session).load(), session.read_timeline().now()
                patch.setattr(Timeline, "now", lambda _: now)
                for cursors in (since, None):
                    work.clear()
                    path = session.directory / "built.pex"
                    lifecycle.save(build_collection(session, monitor, cursors), path, replace=True)
                    amounts.append(work.copy())
                    made.append(contents(Traced(path)))
            assert made[0] == made[1]
            return amounts

        build_both.session = session
        return build_both

    return begin


def contents(traced):
    """Stacks may be numbered otherwise in a trace, or with jobs kept apart. All else is the same byte for byte."""
    collection = traced.collection
    if collection.type == "*STATS" and not collection.merge_jobs:
        return collection.jobs, collection.warnings, collection.overhead_removed_ns, call_paths(collection)
    if not traced.trace:
        return traced.path.read_bytes()
    return traced.events, sorted(traced.last_stacks), collection.jobs, collection.warnings, collection.lost


def call_paths(collection):
    tree, threads, symbols = collection.tree, collection.threads, collection.symbols
    return {
        (threads[tree.thread[row]].tid, *(symbols[each] for each in tree.location[tree.path(row)])): {
            name: int(column[row]) for name, column in tree.metrics.items()
        }
        for row in range(len(tree))
    }


def test_the_area_of_an_ended_job_is_decoded_once(start, puppet):
    build_both = start(type="*STATS", dtaorg="*HIER", mrgjob="*NO")
    for rounds in (1, 2, 3):
        puppet("[in_child(3) for _ in range(4)]")
        incremental, scratch = build_both()
        assert (incremental["areas"], scratch["areas"]) == (1 + 4, 1 + 4 * rounds)


def test_the_stack_of_a_system_call_is_decoded_once(pex, start, puppet):
    pex.env["PEXPLORE_SVC"] = "agent"
    build_both, decoded = start(type="*PROFILE", svc=True), 0
    for _ in range(2):
        puppet("in_child(3), os.getcwd()")
        lifecycle.suspend(build_both.session)
        incremental, scratch = build_both()
        assert 0 < incremental["slots"] == scratch["slots"] - decoded
        decoded = scratch["slots"]
        lifecycle.resume(build_both.session)


def test_ended_jobs_are_replayed_once(start, puppet):
    build_both, replayed = start(type="*STATS", dtaorg="*HIER"), []
    for _ in range(4):
        puppet("[in_child(3) for _ in range(4)]")
        incremental, scratch = build_both()
        replayed.append(incremental["entries"])
    assert replayed[1:] == [12, 12, 12]
    assert scratch["entries"] > 48
    # The parent and the new children, and any that the runner saw running at its last look before either build.
    assert 1 + 4 <= incremental["rows"] <= 1 + 4 + 2 < scratch["rows"] == 1 + 16


@pytest.mark.slow
@pytest.mark.parametrize("kinds", [["*CALLRTN"], ["*CALLRTN", "*DSKIO1", "*BASIC"]])
def test_finished_blocks_are_decoded_once(start, puppet, kinds):
    build_both, decoded = start(type="*TRACE", trctype=kinds), []
    for _ in range(5):
        puppet("call_f(3000), in_child(2), time.sleep(0.01)")
        incremental, scratch = build_both()
        decoded.append(incremental["blocks"])
    one_round = scratch["blocks"] / len(decoded)
    assert max(decoded[1:]) < 1.5 * one_round
    assert decoded[-1] < scratch["blocks"] / 3


def test_a_wait_that_ends_long_after_it_was_settled(start, puppet):
    build_both = start(type="*TRACE", trctype=["*CALLRTN", "*TASKSWT"])
    puppet("start_held_thread()")
    for _ in range(4):
        puppet("call_f(3000), time.sleep(0.01)")
        incremental, scratch = build_both()
    assert incremental["blocks"] < scratch["blocks"] / 2
    puppet("release.set(), [thread.join() for thread in threading.enumerate()[1:]]")
    build_both()


@pytest.mark.slow
@pytest.mark.parametrize("when_full", ["*STOPTRC", "*WRAP"])
def test_a_trace_that_fills(start, puppet, when_full):
    build_both = start(type="*TRACE", maxstg=600, trcfull=when_full)
    for calls in (3000, 3000, 20_000, 100, 100):
        puppet(f"call_f({calls}), time.sleep(0.01)")
        incremental, scratch = build_both()
    assert when_full == "*WRAP" or incremental["blocks"] <= 2 < scratch["blocks"]


@pytest.mark.parametrize("keys", [{"type": "*PROFILE"}, {"type": "*TRACE", "trctype": ["*PRFDTA"]}])
def test_an_image_is_symbolized_again_only_for_new_addresses(start, puppet, keys):
    build_both = start(**keys)
    for _ in range(2):
        puppet("len(__import__('zlib').compress(os.urandom(2_000_000)))")
        lifecycle.suspend(build_both.session)
        build_both()
        incremental, scratch = build_both()
        assert incremental["images"] == 0 < scratch["images"]
        lifecycle.resume(build_both.session)


@pytest.mark.parametrize("surprise", ["earlier entry", "false claim"])
def test_the_journals_are_replayed_anew_if_the_past_changes(tmp_path, surprise):
    own, other = os.geteuid(), os.geteuid() + 1
    journals = {own: b"", other: entry(JournalKind.JOB_BEGAN, 8, 20, b"child", born=6, parent=7)}
    sites = [
        SimpleNamespace(uid=uid, control=Control, read_journal=lambda at, uid=uid: journals[uid][at:])
        for uid in journals
    ]
    since, seen = Since(tmp_path), []

    def table(since):
        processes = process_table.build_process_table(sites, seen, since)
        return [(each.pid, each.names[0], each.parent and each.parent.pid) for each in processes]

    before = table(since)
    if surprise == "earlier entry":
        journals[own] = entry(JournalKind.JOB_BEGAN, 7, 10, b"parent", born=5)
    else:
        seen.append(Observation(8, 6, 1, Meter("victim", 15, 15), own_pid=8, uids=[other + 1]))
    assert table(since) == table(Since()) != before
