"""Marks as Perfetto's TracePackets. Tracks, names and source locations are each defined once, just before their use."""

from collections.abc import Callable, Hashable

import numpy as np

from pex.analysis.listing.rows import Field, Fields
from pex.analysis.timeline.marks import EDGE, LANE, SYMBOL, THREAD, TIME, Lane, Marks
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.symbol import Symbol
from pex.render.exports.wire import Cell, joined, message, messages, number, numbers, text

# Field numbers, by message. Edge has the values of TrackEvent.Type.
_PACKET = 1
_TIMESTAMP, _SEQUENCE, _TRACK_EVENT, _INTERNED, _FLAGS, _TRACK_DESCRIPTOR = 8, 10, 11, 12, 13, 60
_ANNOTATION, _TYPE, _NAME, _TRACK, _SOURCE = 4, 9, 10, 11, 34
_EVENT_NAMES, _ANNOTATION_NAMES, _SOURCES, _STRINGS = 2, 3, 4, 29
_KEY, _BOOL, _INT, _POINTER, _STRING = 1, 2, 4, 7, 17
_UUID, _TRACK_NAME, _PROCESS, _THREAD, _PARENT = 1, 2, 3, 4, 5

_STATE_CLEARED, _NEEDS_STATE = 1, 2
_SPARE_PIDS = 10_000_000
"""Above any of Linux. Perfetto finds a thread's process by its pid, which jobs of several runs may share."""
_LANES = {Lane.EVENTS: "events", Lane.SWITCHES: "off the processor"}


class Packets:
    def __init__(self, collection: Collection, symbols: list[Symbol]) -> None:
        self._collection, self._symbols = collection, symbols
        self._ids: dict[int, dict[Hashable, int]] = {}
        self._interned: list[bytes] = []
        self._tracks: set[int] = set()
        first: dict[int, int] = {}
        jobs = enumerate(collection.jobs)
        self._pids = [
            job.pid if first.setdefault(job.pid, position) == position else _SPARE_PIDS + position
            for position, job in jobs
        ]

    def opening(self) -> bytes:
        """Jobs take the first track numbers."""
        collection, several_hosts = self._collection, len(self._collection.hosts) > 1
        packets = [_packet(number(_FLAGS, _STATE_CLEARED))]
        for uuid, (job, pid) in enumerate(zip(collection.jobs, self._pids, strict=True), 1):
            name = job.name if pid == job.pid else f"{job.name} (pid {job.pid})"
            name += f" on {collection.origins[job.origin].machine.host}" if several_hosts else ""
            process = message(_PROCESS, number(1, pid), text(2, job.command), text(6, name))
            packets.append(_packet(message(_TRACK_DESCRIPTOR, number(_UUID, uuid), process)))
        return b"".join(packets)

    def of(self, marks: Marks, names: Field, arguments: Fields) -> bytes:
        """`names` are for the marks that have no symbol."""
        symbols, same = self._symbols, np.ones(marks.shape[1], np.int64)
        slot = (marks[THREAD] + 1) * len(Lane) + marks[LANE]
        tracks = b"".join(self._track(each) for each in np.flatnonzero(np.bincount(slot)).tolist())
        name = _mapped(marks[SYMBOL], lambda each: self._text(_EVENT_NAMES, symbols[each].procedure))
        name += self._texts(_EVENT_NAMES, names)
        source = _mapped(marks[SYMBOL], lambda each: self._source(symbols[each]))
        event = [
            *numbers(_TYPE, marks[EDGE]),
            *numbers(_TRACK, slot + self._uuid(0)),
            *numbers(_NAME, name, name > 0),
            *numbers(_SOURCE, source, source > 0),
            *(cell for key, field in arguments.items() for cell in self._annotations(key, field)),
        ]
        packet = [*numbers(_TIMESTAMP, marks[TIME]), *numbers(_SEQUENCE, same), *numbers(_FLAGS, same * _NEEDS_STATE)]
        interned = _packet(number(_FLAGS, _NEEDS_STATE), message(_INTERNED, *self._interned)) if self._interned else b""
        self._interned.clear()
        return tracks + interned + joined(messages(_PACKET, packet + messages(_TRACK_EVENT, event)))

    def _annotations(self, key: str, field: Field) -> list[Cell]:
        if field.lookup is None:
            values, known = field.values, np.asarray(field.known)
            sort = _BOOL if values.dtype == bool else _POINTER if field.is_address else _INT
        else:
            values, sort = self._texts(_STRINGS, field), _STRING
            known = values > 0
        if not known.any():
            return []
        keys = np.full(len(values), self._text(_ANNOTATION_NAMES, key))
        return messages(_ANNOTATION, numbers(_KEY, keys, known) + numbers(sort, values, known))

    def _texts(self, table: int, field: Field) -> Column:
        lookup = field.lookup or [None]
        index = np.where(np.asarray(field.known), field.values, NONE)
        return _mapped(index, lambda each: self._text(table, lookup[each]))

    def _text(self, table: int, value: str | None) -> int:
        return 0 if value is None else self._intern(table, value, lambda: text(2, value))

    def _source(self, symbol: Symbol) -> int:
        file = symbol.file or symbol.module
        parts = (text(2, file), text(3, symbol.procedure), number(4, symbol.line))
        return self._intern(_SOURCES, symbol, lambda: b"".join(parts)) if file else 0

    def _intern(self, table: int, key: Hashable, encode: Callable[[], bytes]) -> int:
        ids = self._ids.setdefault(table, {})
        if key not in ids:
            ids[key] = len(ids) + 1
            self._interned.append(message(table, number(1, ids[key]), encode()))
        return ids[key]

    def _uuid(self, slot: int) -> int:
        return len(self._collection.jobs) + 1 + slot

    def _track(self, slot: int) -> bytes:
        """A thread's stack is its own track, with the other lanes below it. The first slots are of no known thread."""
        if slot in self._tracks:
            return b""
        self._tracks.add(slot)
        position, lane = divmod(slot, len(Lane))
        above = b""
        if not position:
            described = text(_TRACK_NAME, "unknown thread")
        elif lane != Lane.STACK:
            above = self._track(slot - lane)
            described = number(_PARENT, self._uuid(slot - lane)) + text(_TRACK_NAME, _LANES[Lane(lane)])
        elif (thread := self._collection.threads[position - 1]).tid is None:
            described = number(_PARENT, thread.job + 1) + text(_TRACK_NAME, thread.name)
        else:
            pid = self._pids[thread.job]
            described = message(_THREAD, number(1, pid), number(2, thread.tid), text(5, thread.name))
        return above + _packet(message(_TRACK_DESCRIPTOR, number(_UUID, self._uuid(slot)), described))


def _packet(*fields: bytes) -> bytes:
    return message(_PACKET, number(_SEQUENCE, 1), *fields)


def _mapped(index: Column, number_of: Callable[[int], int]) -> Column:
    """Asks once for each distinct index. NONE gives 0."""
    table = np.bincount(index + 1, minlength=1)
    table[0] = 0
    used = np.flatnonzero(table)
    table[used] = [number_of(each - 1) for each in used.tolist()]
    return np.asarray(table[index + 1])
