"""Perfetto's own format: a stream of packets, with a track event for each mark of the timeline."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pex.analysis.events.event_fields import EventFields
from pex.analysis.events.selection import Selection
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.analysis.timeline.events import event_marks
from pex.analysis.timeline.marks import DEEPEST, EVENT, LANE, Lane, Marks
from pex.analysis.timeline.samples import on_one_thread, sample_marks
from pex.model.columns import NONE
from pex.model.events.batch import Events
from pex.model.events.kinds import EXITS, EventKind
from pex.model.metrics import Unit
from pex.model.progress import progress
from pex.model.samples.profile import AWAITING, Profile
from pex.model.symbol import Symbol, SymbolKind
from pex.render.exports.perfetto_packets import Packets
from pex.render.exports.request import Request

_WAITING = Symbol(SymbolKind.UNKNOWN, "", "", "(waiting)")
_FIGURES = ("object", "bytes", "address", "count", "error", "signal", "status", "child")


def write(request: Request) -> None:
    profile = None if request.collection.trace else request.collection.profile
    with request.open() as stream:
        stream.writelines(_of_samples(request, profile) if profile else _of_events(request))


def _of_samples(request: Request, profile: Profile) -> Iterator[bytes]:
    collection, timed = request.collection, profile.timed_samples
    packets = Packets(collection, [*collection.symbols, _WAITING])
    yield packets.opening()
    for marks in sample_marks(collection, profile):
        yield packets.of(marks, Field.absent(marks.shape[1], Unit.COUNT), {})
    if pooled := int(timed.count[~on_one_thread(collection, profile) & (timed.waiting != AWAITING)].sum()):
        request.notes.append(
            f"{pooled:,} samples are left out, as their threads were merged when they were collected. "
            'To keep every job apart, set mrgjob = "*NO" in the definition.'
        )


def _of_events(request: Request) -> Iterator[bytes]:
    selection = Selection.of(request.collection, Query())
    packets, fields = Packets(request.collection, request.collection.symbols), EventFields(selection)
    if EventKind.CALL in selection.trace.kinds and (selection.trace.stacks["height"] > DEEPEST).any():
        request.notes.append(f"Calls more than {DEEPEST} deep are left out, as Perfetto cannot show them.")
    yield packets.opening()
    with progress("Exporting", selection.trace.event_count) as advance:
        for marks, events in event_marks(request.collection, selection.trace):
            yield packets.of(marks, *_details(marks, events, fields))
            advance(len(events))


def _details(marks: Marks, events: Events, event_fields: EventFields) -> tuple[Field, Fields]:
    """The names of the marks that no procedure names, and the arguments of all, called as in the trace report."""
    row, on_stack = marks[EVENT], marks[LANE] == Lane.STACK
    is_plain = on_stack & np.append(events.are(EventKind.CALL, EventKind.RETURN), True)[row]
    told = np.flatnonzero(~is_plain & (row != NONE))
    chosen, position = events.take(row[told]), np.full(len(row), NONE)
    position[told] = np.arange(len(told))
    arguments = {"inferred": Field(np.ones(len(row), bool), known=on_stack & (row == NONE))}
    if not len(told):
        return Field.absent(len(row), Unit.COUNT), arguments
    fields, beside = event_fields(chosen), ~on_stack[told]
    found = {name: fields[name] for name in _FIGURES}
    found |= {name: replace(fields[name], known=beside) for name in ("procedure", "module")}
    found["event"] = replace(fields["event"], known=~beside)
    found["unfinished"] = Field(fields["unfinished"].values > 0, known=fields["unfinished"].values > 0)
    found["duration_ns"] = Field(chosen.duration_ns, known=beside & chosen.are(*EXITS) & (chosen.duration_ns != NONE))
    names = replace(fields["event"], known=beside).take(position)
    return names, arguments | {name: field.take(position) for name, field in found.items()}
