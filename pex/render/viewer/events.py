"""A trace's events, and a profile's samples in order of time, in a page's columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pex.analysis.events.defaults import crashed
from pex.analysis.events.event_fields import EventFields
from pex.analysis.events.event_list import within_imports
from pex.analysis.events.selection import KINDS, Selection, asked_kinds, untraced
from pex.analysis.listing.code import Codes
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Rows
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window
from pex.analysis.samples.locations import symbols_of
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, group_ids
from pex.model.events.batch import Events
from pex.model.events.kinds import EventKind
from pex.model.events.trace import Trace
from pex.model.forest import over_subtrees
from pex.render.terminal.event_cells import details
from pex.render.units import duration
from pex.render.viewer.names import Names

MOST_EVENTS = 3_000_000
_WIDEST_DETAILS = 300
_NARROWER = "For another part, give a time window with --from and --to."


def trace_events(collection: Collection, query: Query, names: Names, notices: list[str]) -> dict[str, Any]:
    """Events that differ only in time, duration, size and address share a *form*, which has all else about them."""
    selection = Selection.of(collection, query)
    trace, stacks = selection.trace, selection.trace.stacks
    notices += selection.warnings + untraced(trace, query)
    events = _what_fits(selection, notices)
    form, first = group_ids(events.stack, events.kind)
    for column in (events.object, events.value):
        if (column != NONE).any():
            form, first = group_ids(form, np.unique(column, return_inverse=True)[1])
    describe, typical = EventFields(selection), events.take(first)
    typical.bytes[:] = typical.address[:] = NONE
    forms = describe(typical)
    has_details = np.flatnonzero((typical.object != NONE) | (typical.value != NONE))
    texts = [details({**row, "unfinished": False}, _WIDEST_DETAILS) for row in Rows(forms, has_details)]
    words, word = np.unique(np.array(["", *texts], object), return_inverse=True)
    text = np.zeros(len(first), np.int64)
    text[has_details] = word[1:]
    return {
        "kinds": {int(kind): name for name, kind in KINDS.items()},
        "hasCalls": _holds(trace, query, EventKind.CALL, EventKind.RETURN),
        "since": None if trace.wraps else query.since_ns,
        "step": np.diff(events.time_ns, prepend=0),
        "form": form,
        "duration": events.duration_ns,
        "bytes": events.bytes,
        "address": events.address,
        "texts": words.tolist(),
        "forms": {
            "kind": typical.kind,
            "stack": typical.stack,
            "depth": forms["depth"].values,
            "code": names.numbers(forms),
            "thread": _owners(collection, stacks.thread[typical.stack]),
            "text": text,
            "inImport": within_imports(selection)[typical.stack].astype(np.int64),
        },
        "stacks": {
            "parent": stacks.parent,
            "code": _stack_codes(describe, stacks.location, typical.stack, stacks.parent, names),
        },
    }


def sampled_runs(collection: Collection, query: Query, names: Names, notices: list[str]) -> dict[str, Any] | None:
    """The stretches for which a thread stayed in one procedure, from a job profile or from a trace's samples.

    A page that has calls and returns works these out from them, and needs no samples.
    """
    profile, trace = collection.profile, collection.trace
    if profile is None:
        return None
    if trace and (_holds(trace, query, EventKind.CALL, EventKind.RETURN) or not _holds(trace, query, EventKind.SAMPLE)):
        return None
    codes = Codes.of(collection, Query())
    if trace:
        selection = Selection.of(collection, query)
        events = Events.joined(list(_chosen(selection, [EventKind.SAMPLE])))
        stacks, length = trace.stacks, events.value * profile.interval_ns
        start, waiting = np.maximum(events.time_ns - length, 0), np.zeros(len(events), np.int64)
        symbol, thread = stacks.location[events.stack], stacks.thread[events.stack]
    else:
        timed = profile.timed_samples.of_threads()
        start, length, waiting = timed.time_ns, timed.count * profile.interval_ns, np.minimum(timed.waiting, 1)
        symbol, thread = symbols_of(profile)[profile.stacks.location[timed.stack]], profile.stacks.thread[timed.stack]
    window = Window.of(query) or Window()
    rows = np.flatnonzero((start + length >= window.since_ns) & (start <= window.until_ns))
    if len(rows) > MOST_EVENTS:
        rows = rows[np.argsort(start[rows], kind="stable")[:MOST_EVENTS]]
        notices.append(
            f"Execution density has the first {MOST_EVENTS:,} readings, up to {_time(start[rows[-1]])}. {_NARROWER}"
        )
    if not len(rows):
        return None
    first, last = np.maximum(start[rows], window.since_ns), np.minimum(start[rows] + length[rows], window.until_ns)
    return {
        "start": first,
        "length": last - first,
        "code": names.numbers(codes.fields(np.append(codes.of_symbol, 0)[symbol[rows]])),
        "thread": _owners(collection, thread[rows]),
        "waiting": waiting[rows],
    }


def _holds(trace: Trace, query: Query, *kinds: EventKind) -> bool:
    """Whether all of these were traced, and --event leaves them in."""
    return set(kinds) <= set(asked_kinds(query) or trace.kinds) & set(trace.kinds)


def _chosen(selection: Selection, kinds: list[EventKind], backward: bool = False) -> Iterator[Events]:
    for events in selection.in_window(kinds, selection.window, backward):
        yield events.take(selection.is_owned[events.stack])


def _what_fits(selection: Selection, notices: list[str]) -> Events:
    """Of too many events, the last ones if they lead to a crash or the trace wraps, and otherwise the first."""
    query, trace = selection.query, selection.trace
    from_end = bool(trace.wraps or crashed(selection.collection, trace)) and query.since_ns is None
    kinds = asked_kinds(query)
    parts, count = [], 0
    for part in _chosen(selection, kinds and [*kinds, EventKind.LOST], from_end):
        parts.append(part)
        if (count := count + len(part)) > MOST_EVENTS:
            break
    events = Events.joined(parts[::-1] if from_end else parts)
    if count > MOST_EVENTS:
        events = events.take(slice(-MOST_EVENTS, None) if from_end else slice(MOST_EVENTS))
        notices.append(
            f"The trace has {trace.event_count:,} events, and a page holds {MOST_EVENTS:,}. This one has the "
            f"{'last' if from_end else 'first'}, from {_time(events.time_ns[0])} to {_time(events.time_ns[-1])}; "
            f"its tables and graphs are of the whole session. {_NARROWER}"
        )
    return events


def _stack_codes(describe: EventFields, symbol: Column, used: Column, parent: Column, names: Names) -> Column:
    """Only the stacks of the page's events, and those below them, get a name."""
    is_used = np.zeros(len(symbol), np.int64)
    is_used[used] = 1
    symbol = np.where(over_subtrees(parent, is_used) > 0, symbol, NONE)
    return names.numbers(describe.location_fields(symbol[:0], symbol))


def _owners(collection: Collection, thread: Column) -> Column:
    return Owners.of(collection, Query(by=("thread",))).of_thread[thread]


def _time(time_ns: int) -> str:
    return duration(time_ns / 1000)
