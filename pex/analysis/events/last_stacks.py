"""Where each thread was when its job died or collection stopped, and the operation that it was in."""

import numpy as np

from pex.analysis.events.event_fields import FILE_KINDS, LOCK_KINDS, NETWORK_KINDS, OPERATIONS, EventFields, never_ended
from pex.analysis.events.holders import open_waits
from pex.analysis.events.selection import Selection
from pex.analysis.listing.listing import Listing, Stream
from pex.analysis.listing.rows import Field, Fields, Rows
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.events.batch import Events
from pex.model.events.kinds import EventKind
from pex.model.forest import nearest
from pex.runtimes.languages import ENGINE_LOCKS

_OF_OPERATION = ("event", "object", "lock", "address", "time_us")
_CAUSES = {
    **dict.fromkeys(FILE_KINDS, "disk"),
    **dict.fromkeys(NETWORK_KINDS, "network"),
    **dict.fromkeys(LOCK_KINDS, "lock"),
}


def stacks_listing(collection: Collection, query: Query) -> Listing:
    """A row for each frame, innermost first. Each has its thread's operation."""
    selection = Selection.of(collection, query)
    stacks, event_fields = selection.trace.stacks, EventFields(selection)
    stuck = Events.joined([events.take(never_ended(events)) for events in selection.trace.batches(*OPERATIONS)])
    # A thread that waits in a read is switched out as well, which says less.
    order = np.argsort(stuck.kind != EventKind.SWITCH, kind="stable")
    operation = dict(zip(stacks.thread[stuck.stack[order]].tolist(), order.tolist(), strict=True))
    tops = {thread: int(stuck.stack[row]) for thread, row in operation.items()}
    tops |= {int(stacks.thread[row]): row for row in np.flatnonzero(stacks["is_last"]).tolist()}
    wanted = selection.is_owned & selection.is_under
    wanted &= nearest(stacks.parent, selection.codes.selected[stacks.location]) != NONE
    threads = sorted((n for n, top in tops.items() if wanted[top]), key=lambda n: (collection.threads[n].job, n))

    frames = np.array([row for n in threads[: query.top] for row in stacks.path(tops[n])[::-1] or [tops[n]]], np.int64)
    thread = stacks.thread[frames]
    rows = np.array([operation.get(number, NONE) for number in thread.tolist()], np.int64)
    of_stuck = event_fields(Events.joined([stuck, Events.of(1, stack=0)]) if len(stacks) else stuck)
    fields = {
        **event_fields.location_fields(thread, stacks.location[frames]),
        "depth": Field(stacks["height"][frames] - 1, known=stacks["height"][frames] > 0),
        **{name: of_stuck[name].take(rows) for name in _OF_OPERATION},
        "current_line": Field.of([selection.trace.current_lines.get(row) for row in frames.tolist()]),
        "cause": Field(rows, lookup=[*_causes(selection, stuck), None]),
        **_holder_fields(selection, thread),
    }
    return Listing(
        title="Where each thread was last, innermost procedure first",
        noun="stack",
        fields=fields,
        default_sort="depth",
        subjects=("procedure",),
        shown=[],
        has_shares=False,
        warnings=selection.warnings,
        if_empty="No thread was inside a procedure at the end.",
        stream=Stream(lambda: iter([Rows(fields, np.arange(len(frames)))]), "stacks", query.brief),
    )


def _causes(selection: Selection, stuck: Events) -> list[str | None]:
    objects, by_object = [*selection.trace.objects, ""], dict.fromkeys(ENGINE_LOCKS, "gil") | {"preempted": "runqueue"}
    pairs = zip(stuck.kind.tolist(), stuck.object.tolist(), strict=True)
    return [by_object.get(objects[number], _CAUSES.get(kind)) for kind, number in pairs]


def _holder_fields(selection: Selection, thread: Column) -> Fields:
    """For each of these threads, the one that holds the lock for which it waits, and where that took it."""
    collection, stacks = selection.collection, selection.trace.stacks
    holders = {stacks.thread[each.stack]: each.holder for each in open_waits(collection, selection.trace)}
    stack = np.array([holders.get(number, NONE) for number in thread.tolist()], np.int64)
    if (stack == NONE).all():
        return dict.fromkeys(("holder_tid", "holder_thread", "holder"), Field.of([None] * len(stack)))
    holder, is_known = stacks.thread[stack], stack != NONE
    procedures = [*(each.procedure for each in collection.symbols), None]
    return {
        "holder_tid": Field(holder, known=is_known, lookup=[each.tid for each in collection.threads]),
        "holder_thread": Field(holder, known=is_known, lookup=[each.name for each in collection.threads]),
        "holder": Field(selection.locker[stack], known=is_known, lookup=procedures),
    }
