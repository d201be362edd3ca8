"""Hand-built traces. Times are given in milliseconds."""

import numpy as np

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.columns import NONE
from pex.model.events.batch import Events
from pex.model.events.kinds import EventKind
from pex.model.events.packs import packed
from pex.model.events.trace import Trace
from pex.model.job import Thread
from pex.model.stacks import StackTable
from tests.analysis.build import MS, call, collection, job, symbol


def event(kind, stack="", object=None, *, thread=0, took=None, **figures):
    """`stack` is names with spaces between, outermost first, or a list of symbols."""
    stack = tuple(map(symbol, stack.split() if isinstance(stack, str) else stack))
    figures["duration_ns"] = NONE if took is None else int(took * MS)
    return {"kind": EventKind[kind.upper()], "stack": (thread, stack), "object": object, **figures}


def traced(*events, last=(), kinds=None, pack=1000, roots=(), **more):
    """The events come a millisecond apart, from 1. `last` has a stack for some threads: (thread, names)."""
    made = collection(*roots, **{"type": "*TRACE", "definition": "TRACE"} | more)
    symbols, objects, rows = {each: n for n, each in enumerate(made.symbols)}, {}, {}

    def row(thread, stack):
        found = rows.setdefault((NONE, thread, NONE, 0), len(rows)) if not stack else NONE
        for height, each in enumerate(stack, 1):
            found = rows.setdefault((symbols.setdefault(each, len(symbols)), thread, found, height), len(rows))
        return found

    cells = [
        each
        | {"time_ns": number * MS, "stack": row(*each["stack"])}
        | {"object": NONE if each["object"] is None else objects.setdefault(each["object"], len(objects))}
        for number, each in enumerate(events, 1)
    ]
    ends = [row(thread, tuple(map(symbol, names.split()))) for thread, names in last]
    columns = Events.of(len(cells), **{name: [each.get(name, NONE) for each in cells] for name in vars(Events.of(0))})
    is_last = np.isin(np.arange(len(rows)), ends).astype(np.int64)
    location, thread, parent, height = np.array(list(rows), np.int64).reshape(-1, 4).T
    stacks = StackTable(location, thread, parent, labels={"height": height, "is_last": is_last})
    packs = [each for at in range(0, len(cells), pack) for each in packed(columns.take(slice(at, at + pack)))]
    asked = [EventKind[name.upper()] for name in kinds.split()] if kinds else sorted({each["kind"] for each in events})
    made.symbols, made.trace = list(symbols), Trace(asked, False, stacks, list(objects), packs)
    made.lost = sum(each["value"] for each in events if each["kind"] == EventKind.LOST)
    return made


def rows(made, **query):
    return [row for batch in build_report(made, Query(**query)).batches() for row in batch]


FAMILY = {
    "jobs": [job(), job(200, "gzip", parent=0)],
    "threads": [Thread(0, 100, "MainThread"), Thread(0, 101, "worker"), Thread(1, 200, "gzip")],
}
STORY = traced(
    event("call", "main"),
    event("call", "main save"),
    event("open", "main save", "/no", took=0.5, value=2),
    event("call", "work", thread=1),
    event("fork", "main save", "process", value=200),
    event("lost", value=7),
    event("exit", "", "process", thread=2, value=0),
    event("return", "main save", took=6),
    event("read", "work", "/dev/tty", thread=1),
    last=[(0, "main"), (1, "work")],
    roots=[call("main", call("save", cpu=6))],
    pack=1,
    **FAMILY,
)
