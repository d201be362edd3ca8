"""Who held the locks for which threads were still waiting when a trace ended."""

from typing import NamedTuple

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.events.batch import Events
from pex.model.events.kinds import EventKind
from pex.model.events.trace import ObjectDetail, Trace

_LOCKS = (EventKind.LOCK, EventKind.WAIT)


class OpenWait(NamedTuple):
    stack: int
    object: int
    address: int
    time_ns: int
    so_far_ns: int
    """Until its job died or collection stopped."""
    holder: int
    """The stack at which the holder took the lock, or else the one that it is at now, or NONE."""
    held_ns: int


def open_waits(collection: Collection, trace: Trace) -> list[OpenWait]:
    """A wait notes its lock's holder as it begins, and a thread that takes the lock later notes that itself. Both are
    holds with no end, of which the latest thread's counts, unless it has released the lock since."""
    stacks, threads = trace.stacks, collection.threads
    batches = trace.batches(*_LOCKS, EventKind.HOLD)
    unfinished = Events.joined([events.take(events.duration_ns == NONE) for events in batches])
    columns = (unfinished.stack, unfinished.object, unfinished.address, unfinished.time_ns, unfinished.kind)
    rows = [row for row in zip(*(column.tolist() for column in columns), strict=True) if stacks.thread[row[0]] != NONE]
    last = {stacks.thread.item(row): row for row in np.flatnonzero(stacks["is_last"]).tolist()}
    holds: dict[tuple[int, int], tuple[int, int]] = {}
    for stack, _, address, time_ns, kind in rows:
        thread = stacks.thread.item(stack)
        earlier = holds.get(key := (threads[thread].job, address))
        if kind == EventKind.HOLD and not (earlier and stacks.thread[earlier[0]] == thread):
            holds[key] = stack if stacks["height"][stack] else last.get(thread, stack), time_ns
    for events in trace.batches(EventKind.HOLD) if holds else ():
        ended = events.take(np.isin(events.address, [address for _, address in holds]) & (events.duration_ns != NONE))
        for key, (stack, time_ns) in list(holds.items()):
            is_own = (stacks.thread[ended.stack] == stacks.thread[stack]) & (ended.address == key[1])
            if (is_own & (ended.time_ns + ended.duration_ns > time_ns)).any():
                del holds[key]
    waits = []
    for stack, text, address, time_ns, kind in rows:
        if kind != EventKind.HOLD:
            number = threads[stacks.thread[stack]].job
            end_ns = max(collection.jobs[number].end_ns, time_ns)
            holder, since = holds.get((number, address), (NONE, end_ns))
            holder = NONE if trace.details.get(text, ObjectDetail()).is_idle else holder
            waits.append(OpenWait(stack, text, address, time_ns, end_ns - time_ns, holder, max(0, end_ns - since)))
    return waits
