"""The calls that blocked an event loop: those in a task that waited without awaiting, or computed for long."""

import numpy as np

from pex.analysis.listing.code import Codes
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field
from pex.analysis.naming.own_code import origins
from pex.analysis.query.query import Query
from pex.analysis.stacks.latency import latency_fields
from pex.analysis.tasks.frames import TaskFrames
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, sum_by
from pex.model.forest import nearest
from pex.model.metrics import AWAIT, WAIT_CAUSES, Unit
from pex.runtimes.language import Origin

_LONG_STEP_NS = 2_000_000
"""Computing for this long between suspensions, on average, blocks the loop."""
_LONG_CALL_NS = 50_000_000
"""So does a single call of this length, if it never awaits and its procedure has the CPU time for it."""
_NOTABLE = 0.005
"""The share of the collection's time for which a procedure must have blocked the loop."""
_BLOCKING = [cause for cause in WAIT_CAUSES if cause not in ("runqueue", "gil")]
"""The others are no call's own doing."""


def blocking_listing(collection: Collection, frames: TaskFrames) -> Listing:
    """A library's time goes to the program's function that called it, if the task has one. The loop's is left out."""
    tree, codes, rows = collection.tree, Codes.of(collection, Query()), np.arange(len(collection.tree))
    is_scheduler = origins(collection)[tree.location] == Origin.SCHEDULER
    caller = nearest(frames.parent, (frames.is_own & frames.in_task) | is_scheduler)
    charged = np.where(caller != NONE, caller, rows)
    group = np.where(frames.in_task & ~is_scheduler[charged], codes.of_symbol[tree.location[charged]], NONE)
    own = np.where(charged == rows, group, NONE)

    def sums(by: Column, column: Column) -> Column:
        return sum_by(by, column, len(codes.entries) + 1)[:-1]

    calls, cpu = sums(own, tree["calls"]), sums(group, tree["cpu"])
    by_cause = np.array([sums(group, tree[WAIT_CAUSES[cause].name]) for cause in _BLOCKING])
    wait = by_cause.sum(axis=0)
    latencies = latency_fields(tree.latencies.regrouped(own), calls - sums(own, tree["unfinished"]))
    longest, never_awaits = latencies["max_us"].values, sums(own, frames.awaited) == 0
    steps = calls + sums(group, tree["calls"] * (tree[AWAIT.name] > 0))
    computes = (steps > 0) & (cpu >= _LONG_STEP_NS * steps)
    computes |= never_awaits & (longest >= _LONG_CALL_NS) & (2 * cpu >= longest) & (2 * wait < longest)
    blocked = wait + cpu * computes
    code = np.flatnonzero(blocked >= max(_NOTABLE * collection.elapsed_ns, _LONG_STEP_NS))
    cause = np.where(2 * wait >= blocked, by_cause.argmax(axis=0), len(_BLOCKING))
    fields = {
        "blocked_us": Field(blocked[code], Unit.NANOSECONDS, total=int(blocked.sum())),
        "cause": Field(cause[code], lookup=[*_BLOCKING, "CPU"]),
        "calls": Field(calls[code], Unit.COUNT),
        "max_us": Field(longest[code], Unit.NANOSECONDS, (never_awaits & (longest > 0))[code]),
    }
    shown = [TableColumn(name, name.removesuffix("_us"), Priority.HIGH, hide_if_empty=True) for name in fields]
    return Listing(
        "Calls that blocked the event loop",
        "procedure",
        codes.fields(code) | fields,
        "blocked_us",
        ("procedure",),
        shown,
        has_shares=False,
        base="No other task could run meanwhile.",
    )
