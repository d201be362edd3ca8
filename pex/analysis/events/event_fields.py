"""The columns of a row that stands for one event."""

import errno

import numpy as np

from pex.analysis.events.selection import KINDS, Selection
from pex.analysis.listing.owners import Owner, owner_fields, thread_owners
from pex.analysis.listing.rows import Field, Fields
from pex.model.columns import NONE, Column, Mask
from pex.model.events.batch import Events
from pex.model.events.kinds import ENTRIES, EXITS, EventKind
from pex.model.metrics import Unit

FILE_KINDS = (EventKind.OPEN, EventKind.READ, EventKind.WRITE, EventKind.SYNC)
NETWORK_KINDS = (EventKind.CONNECT, EventKind.ACCEPT, EventKind.SEND, EventKind.RECEIVE)
LOCK_KINDS = (EventKind.LOCK, EventKind.WAIT)
_FALLIBLE = (*FILE_KINDS, *NETWORK_KINDS, *LOCK_KINDS, EventKind.COMMIT)
OPERATIONS = (*_FALLIBLE, EventKind.GC, EventKind.SWITCH)
"""The kinds of event that take time. One without a duration never ended."""
_NAMES = list(map({int(kind): name for name, kind in KINDS.items()}.get, range(256)))
_ERRORS = [errno.errorcode.get(number, f"error {number}") for number in range(4096)]


class EventFields:
    """Turns batches of events into columns. It is made once for a report, and called for each batch."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        collection, nothing = selection.collection, np.zeros(0, np.int64)
        owners = [*thread_owners(collection)[: len(collection.threads)], Owner()]
        self._owners = {name: field.lookup for name, field in owner_fields(owners, nothing).items()}
        self._codes = {name: field.lookup for name, field in selection.codes.fields(nothing).items()}
        self._codes["kind"] = [*(code.kind for code in selection.codes.entries[:-1]), None]
        self._objects = [*selection.trace.objects, None]
        details = map(selection.trace.details.get, range(len(self._objects)))
        self._locks = [(each and each.name) or None for each in details]

    def __call__(self, events: Events) -> Fields:
        stacks, value = self._selection.trace.stacks, events.value

        def value_of(*kinds: EventKind) -> Field:
            return Field(value, known=events.are(*kinds) & (value != NONE))

        failed = events.are(*_FALLIBLE) & (value > 0)
        return {
            "time_us": Field(events.time_ns, Unit.NANOSECONDS),
            "event": Field(events.kind, lookup=_NAMES),
            "depth": Field(depths(stacks["height"], events)),
            "duration_us": Field(events.duration_ns, Unit.NANOSECONDS, events.duration_ns != NONE),
            "bytes": Field(events.bytes, Unit.BYTES, events.bytes != NONE),
            "address": Field(events.address, known=events.address != NONE, is_address=True),
            "object": Field(events.object, lookup=self._objects),
            "lock": Field(events.object, lookup=self._locks),
            "count": value_of(EventKind.LOST, EventKind.GC, EventKind.SAMPLE),
            "error": Field(np.clip(value, 0, len(_ERRORS) - 1), known=failed, lookup=_ERRORS),
            "signal": value_of(EventKind.SIGNAL),
            "status": value_of(EventKind.EXIT),
            "child": value_of(EventKind.FORK),
            "unfinished": Field(never_ended(events).astype(np.int64), lookup=(False, True)),
            **self.location_fields(stacks.thread[events.stack], self._selection.symbols(events)),
        }

    def location_fields(self, thread: Column, symbol: Column) -> Fields:
        code = self._selection.codes.of_symbol[symbol]
        return {
            **{name: Field(thread, lookup=lookup) for name, lookup in self._owners.items()},
            **{name: Field(code, lookup=lookup) for name, lookup in self._codes.items()},
        }


def depths(heights: Column, events: Events) -> Column:
    return np.maximum(heights[events.stack] - events.are(*ENTRIES, *EXITS), 0)


def never_ended(events: Events) -> Mask:
    return np.asarray(events.are(*OPERATIONS) & (events.duration_ns == NONE))
