"""The summaries of a trace's operations and of its heap."""

import random
from collections import Counter
from contextvars import copy_context
from unittest.mock import Mock

import numpy as np
import pytest

from pex.analysis.events.sorting import runs
from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.job import Thread
from pex.model.progress import WATCHER
from tests.analysis.build import MS, by, job, pick
from tests.analysis.traces import event, rows, traced

FAMILY = {
    "jobs": [job(), job(200, parent=0)],
    "threads": [Thread(0, 100, "a"), Thread(0, 101, "b"), Thread(1, 200, "c")],
}
FILES = traced(
    event("open", "main load", "/a", took=1),
    event("read", "main load", "/a", took=2, bytes=100),
    event("read", "main other load", "/a", took=5, bytes=50),
    event("write", "main save", "/a", took=1, bytes=7),
    event("open", "main save", "/no", took=3, value=2),
    event("read", "main load", "/dev/tty"),
    pack=1,
)


def alloc(stack, address, size, how="malloc", **more):
    return event("alloc", stack, how, address=address, bytes=size, **more)


def free(address, size=-1, how="free", **more):
    return event("free", "tidy", how, address=address, bytes=size, **more)


def heap(made, *names, **query):
    return {name: tuple(row[n] for n in names) for name, row in by(rows(made, type="heap", **query)).items()}


def test_io_by_file():
    names = ("object", "duration_us", "longest_us", "opens", "reads", "read_bytes", "write_bytes", "errors", "syncs")
    assert pick(rows(FILES, type="io"), *names, "unfinished") == [
        ("/a", 9000, 5000, 1, 2, 150, 7, 0, None, 0),
        ("/no", 3000, 3000, 1, 0, 0, 0, 1, None, 0),
        ("/dev/tty", None, None, 0, 1, 0, 0, 0, None, 1),
    ]


def test_io_by_procedure_and_filtered():
    def io(**query):
        return pick(rows(FILES, type="io", by=("procedure",), **query), "procedure", "duration_us", "opens")

    assert io() == [("load", 8000, 1), ("save", 4000, 1)]
    assert io(under=("other",)) == [("load", 5000, 0)]
    assert io(match=("save",), until_ns=4 * MS) == [("save", 1000, 0)]
    assert io(events=("read",)) == [("load", 7000, None)]
    assert len(rows(FILES, by=("file", "procedure"))) == 4


def test_locks_of_different_jobs_stay_apart_at_one_address():
    waits = [event("lock", "f", "mutex", address=64, took=took, thread=thread) for thread, took in enumerate((1, 2, 4))]
    made = traced(*waits, event("wait", "g", "semaphore", address=128, took=9), **FAMILY)
    assert pick(rows(made, type="locks"), "object", "address", "pid", "duration_us", "locks") == [
        ("semaphore", 128, 100, 9000, 0),
        ("mutex", 64, 200, 4000, 1),
        ("mutex", 64, 100, 3000, 2),
    ]


def test_traffic_and_commits():
    made = traced(
        event("send", "f", "tcp 127.0.0.1:80", took=1, bytes=10),
        event("receive", "f", "tcp 127.0.0.1:80", took=1, bytes=30),
        *[event("commit", "f", "/a.db", took=2)] * 3,
    )
    assert pick(rows(made, type="traffic"), "sent_bytes", "received_bytes", "duration_us") == [(10, 30, 2000)]
    assert pick(rows(made, type="commits"), "object", "commits", "duration_us") == [("/a.db", 3, 6000)]


@pytest.mark.parametrize("largest", [1000, 2**33])
def test_the_heap_agrees_with_a_plain_replay(largest):
    choose, events = random.Random(6).randrange, []
    live, allocated, peak = {}, Counter(), Counter()
    for _ in range(3000):
        thread, address, name, size = choose(3), 16 + 16 * choose(150), f"f{choose(5)}", 1 + choose(largest)
        live.pop((thread == 2, address), None)
        if choose(2):
            events.append(free(address, thread=thread))
            continue
        events.append(alloc(name, address, size, thread=thread))
        live[thread == 2, address] = name, size
        allocated[name] += size
        held = Counter()
        for owner, each in live.values():
            held[owner] += each
        peak = max(peak, held, key=Counter.total)
    made = traced(*events, pack=7, **FAMILY | {"jobs": [job(ended=False), job(200, ended=False)]})
    expected = {
        name: (size, peak[name], sum(s for n, s in live.values() if n == name)) for name, size in allocated.items()
    }
    assert heap(made, "bytes", "peak_bytes", "unfreed_bytes") == expected


def test_fork_exec_and_the_end_of_a_job():
    made = traced(
        alloc("parent", 16, 100),
        free(16, thread=2),
        alloc("before_exec", 32, 500, thread=2),
        event("exec", "", "/bin/sh", thread=2),
        free(32, thread=2),
        alloc("after_exec", 48, 600, thread=2),
        alloc("late", 64, 300),
        **FAMILY,
    )
    assert heap(made, "frees", "peak_bytes", "unfreed_bytes") == {
        "parent": (0, 100, 100),
        "before_exec": (0, 0, 0),
        "after_exec": (0, 600, 600),
        "late": (0, 0, 300),
    }


def test_filters_choose_allocations_and_keep_their_frees():
    made = traced(
        alloc("f", 16, 1), alloc("f", 32, 2), alloc("f", 48, 4), alloc("f", 64, 8), free(32, thread=1), **FAMILY
    )
    assert heap(made, "bytes", "unfreed_bytes", since_ns=2 * MS, until_ns=3 * MS, threads=("a",)) == {"f": (6, 4)}


def test_mappings_are_given_back_in_parts_and_stay_out_of_the_heap():
    page = 4096
    made = traced(
        alloc("maps", page, 10 * page, "mmap"),
        free(3 * page, page + 1, "munmap"),
        alloc("covers", 10 * page, 2 * page, "mmap"),
        free(page),
    )
    assert heap(made, "bytes", "peak_bytes", "mapped_bytes", "still_mapped_bytes") == {
        "maps": (0, 0, 10 * page, 7 * page),
        "covers": (0, 0, 2 * page, 2 * page),
    }


def test_what_is_uncertain_or_unmeasured_is_said():
    assert heap(traced(alloc("f", 16, 5)), "bytes", "peak_bytes", "unfreed_bytes") == {"f": (5, None, None)}
    whole = [alloc("f", 16, 5), free(32)]
    assert build_report(traced(*whole), Query(type="heap")).warnings == []
    lost, joined = build_report(traced(*whole, event("lost", value=1), command=""), Query(type="heap")).warnings
    assert "uncertain" in lost
    assert "before it was joined" in joined


def test_the_heap_tells_of_its_progress():
    watcher, context = Mock(), copy_context()
    context.run(WATCHER.set, watcher)
    context.run(heap, traced(alloc("f", 16, 5)))
    assert "Reading events" in [call.args[0].what for call in watcher.advanced.call_args_list]


def test_runs_of_keys_that_differ_only_in_their_lowest_bits():
    order, starts = runs(np.array([1, 0, 1, 0], np.uint64))
    assert (order.tolist(), starts.tolist()) == ([1, 3, 0, 2], [True, False, True, False])


def test_a_trace_without_samples_is_reported_by_class():
    made = traced(event("read", "main Ledger.load", "/a", took=2), event("read", "main Ledger.save", "/a", took=3))
    assert pick(rows(made, by=("class",)), "procedure", "reads") == [("Ledger", 2)]
