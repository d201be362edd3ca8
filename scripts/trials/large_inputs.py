"""Collections of any size."""

from dataclasses import replace

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.events.batch import Events
from pex.model.events.kinds import EventKind
from pex.model.events.packs import packed
from pex.model.events.trace import Trace
from pex.model.job import Thread
from pex.model.samples.code import Location
from pex.model.stacks import StackTable
from tests.analysis.build import big_collection, call, collection, job
from tests.analysis.profiles import profiled


def paths(count: int) -> Collection:
    made: Collection = big_collection(count, procedures=count // 10)
    return made


def levels(count: int) -> Collection:
    made = paths(count)
    made.tree.parent = np.arange(count) - 1
    return made


def jobs(count: int) -> Collection:
    made: Collection = collection(
        paths={number: [call("main", call("work", cpu=1))] for number in range(count)},
        jobs=[job(100 + number, usage={"elapsed": 9, "cpu": 9, "wait": 0}) for number in range(count)],
        threads=[Thread(number, 100 + number, "main") for number in range(count)],
    )
    return made


def stacks(count: int) -> Collection:
    made: Collection = profiled({})
    shape = paths(count)
    tree = shape.tree
    assert made.profile
    profile = replace(
        made.profile,
        locations=[Location(number, line=1) for number in range(len(shape.symbols))],
        extents=[],
        stacks=StackTable(
            tree.location, tree.thread, tree.parent, {"samples": tree["calls"], "wait_samples": tree["unfinished"]}
        ),
        readings=count,
    )
    return replace(made, symbols=shape.symbols, profile=profile)


def events(count: int) -> Collection:
    """Calls from one procedure. Each allocates, and writes to a file."""
    kinds = [EventKind.CALL, EventKind.ALLOC, EventKind.WRITE, EventKind.RETURN]
    number, procedures = np.arange(count), count // 100 + 2
    kind, turn = np.array(kinds)[number % 4], number // 4
    written = Events.of(
        count,
        time_ns=number * 1000,
        kind=kind,
        stack=1 + turn % (procedures - 1),
        object=np.where(kind == EventKind.WRITE, turn % procedures, NONE),
        address=np.where(kind == EventKind.ALLOC, 4096 + 16 * turn, NONE),
        bytes=np.where(np.isin(kind, kinds[1:3]), 16, NONE),
        duration_ns=np.where(np.isin(kind, kinds[2:]), 500, NONE),
    )
    rows = np.arange(procedures)
    called = StackTable(
        rows, rows * 0, np.where(rows, 0, NONE), labels={"height": np.where(rows, 2, 1), "is_last": rows * 0}
    )
    packs = [each for at in range(0, count, 50_000) for each in packed(written.take(slice(at, at + 50_000)))]
    made: Collection = collection(type="*TRACE", definition="TRACE")
    made.symbols = paths(procedures * 10).symbols
    made.trace = Trace(kinds, False, called, [f"/data/{row}" for row in rows], packs)
    return made
