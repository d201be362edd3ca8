"""A trace's timeline: calls on each thread's stack, and operations and other events beside them."""

from collections.abc import Iterator

import numpy as np

from pex.analysis.events.event_fields import OPERATIONS
from pex.analysis.query.window import NEVER
from pex.analysis.timeline.calls import CallSpans
from pex.analysis.timeline.marks import LANE, THREAD, TIME, Edge, Lane, Marks, marks
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, empty_column
from pex.model.events.batch import Events
from pex.model.events.kinds import ENTRIES, EXITS, EventKind
from pex.model.events.trace import Trace


def event_marks(collection: Collection, trace: Trace) -> Iterator[tuple[Marks, Events]]:
    """Each batch of marks, in order of time, with the events that they refer to.

    Calls make spans only if both they and their returns were traced.
    """
    threads = len(collection.threads)
    has_spans = EventKind.CALL in trace.kinds and EventKind.RETURN in trace.kinds
    calls = CallSpans(trace.stacks, collection.symbols, threads)
    later, seen_ns = marks(empty_column(), NONE, NONE, NONE), np.zeros(threads + 1, np.int64)
    for events in trace.batches():
        thread = trace.stacks.thread[events.stack]
        np.maximum.at(seen_ns, thread, events.time_ns)
        others = np.flatnonzero(~events.are(*ENTRIES, *EXITS)) if has_spans else np.arange(len(events))
        found = [later, *([calls.add(events)] if has_spans else []), _others(events, thread, others)]
        batch = _in_order(np.concatenate(found, axis=1))
        now, later = np.split(batch, [np.searchsorted(batch[TIME], events.time_ns[-1], side="right")], axis=1)
        later = later.copy()
        yield now, events
    never = later[TIME] == NEVER
    np.maximum.at(seen_ns, later[THREAD, ~never], later[TIME, ~never])
    end_ns = _ends(collection, seen_ns)
    later[TIME, never] = end_ns[later[THREAD, never]]
    yield _in_order(np.concatenate([later, calls.finish(end_ns)], axis=1)), Events.of(0)


def _others(events: Events, thread: Column, rows: Column) -> Marks:
    """An operation's end follows its beginning, which keeps them so if it took no time."""
    time, duration, lasts = events.time_ns[rows], events.duration_ns[rows], events.are(*OPERATIONS)[rows]
    lane = np.where(events.kind[rows] == EventKind.SWITCH, Lane.SWITCHES, Lane.EVENTS)
    begins = marks(time, np.where(lasts, Edge.BEGIN, Edge.INSTANT), thread[rows], lane, NONE, rows)
    ends = marks(np.where(duration == NONE, NEVER, time + duration), Edge.END, thread[rows], begins[LANE])
    return np.insert(begins, np.flatnonzero(lasts) + 1, ends[:, lasts], axis=1)


def _in_order(batch: Marks) -> Marks:
    return batch[:, np.argsort(batch[TIME], kind="stable")] if (np.diff(batch[TIME]) < 0).any() else batch


def _ends(collection: Collection, seen_ns: Column) -> Column:
    """For each thread, when its job died or collection stopped. Last comes that of the unknown thread."""
    job = np.array([*(thread.job for thread in collection.threads), len(collection.jobs)])
    end_ns = np.array([*(each.end_ns for each in collection.jobs), 0])
    np.maximum.at(end_ns, job, seen_ns)
    return np.asarray(end_ns[job])
