"""The listing of events in order of time, made batch by batch as it is read."""

from collections.abc import Iterable, Iterator

import numpy as np

from pex.analysis.events.event_fields import EventFields, depths, never_ended
from pex.analysis.events.selection import Selection, asked_kinds, untraced
from pex.analysis.listing.listing import Listing, Stream
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Rows
from pex.analysis.query.query import Query
from pex.analysis.query.window import NEVER
from pex.model.collection import Collection
from pex.model.columns import NONE, Mask
from pex.model.errors import PexError
from pex.model.events.batch import Events
from pex.model.events.kinds import EventKind
from pex.model.forest import nearest
from pex.runtimes.languages import is_importer

_BATCH = 1 << 16
_COST = "Durations are as they happened, with the hooks' cost in them. --tree has times without it."


def event_listing(collection: Collection, query: Query) -> Listing:
    selection = Selection.of(collection, query)
    trace, fields, kinds = selection.trace, EventFields(selection), asked_kinds(query)
    imported = within_imports(selection) if query.brief and not query.last else np.zeros(len(trace.stacks), bool)
    by_duration = _is_by_duration(query)
    top = query.screen if by_duration and query.top is None and query.folds else query.top

    def batches() -> Iterator[Rows]:
        for is_owned, window in _sections(selection) if query.owner else [(selection.is_owned, selection.window)]:
            found = selection.in_window(kinds, window, backward=query.last is not None)
            chosen: Iterator[Events] = (_chosen(selection, events, is_owned & ~imported) for events in found)
            chosen = _longest(chosen, top) if by_duration else chosen
            for events in _first(chosen, top) if query.last is None else _last(chosen, query.last):
                yield Rows(fields(events), np.arange(len(events)))

    numbers = set(trace.stacks.thread[selection.is_owned].tolist()) - {NONE}
    threads = [collection.threads[number] for number in sorted(numbers) if not collection.threads[number].is_shared]
    end_ns = next((int(events.time_ns[-1]) for events in trace.batches_from_end()), 0)
    has_calls = any(
        kind in trace.kinds and kind in (kinds or trace.kinds) for kind in (EventKind.CALL, EventKind.RETURN)
    )
    is_cut = query.top is not None and query.top < trace.event_count
    which = "The last events" if query.last else "The first events" if is_cut else "Events"
    which = "The longest events" if by_duration else which
    return Listing(
        title=which + (f" of each {query.owner}" if query.owner else ""),
        noun="event",
        fields=fields(Events.of(0)),
        default_sort="time_us",
        subjects=("event",),
        shown=[],
        has_shares=False,
        warnings=selection.warnings + untraced(trace, query),
        notes=["What happened inside imports is left out."] * bool(imported.any()) + [_COST] * has_calls,
        stream=Stream(batches, "events", query.brief, query.owner, threads, has_calls and not by_duration, end_ns),
    )


def sorts_by_duration(query: Query) -> bool:
    return (query.sort or "").strip().lower() in ("duration", "duration_us")


def _is_by_duration(query: Query) -> bool:
    """Refuses any other order than that and the order of time."""
    if query.sort and not sorts_by_duration(query) and query.sort.strip().lower() not in ("time", "time_us"):
        raise PexError(
            f"--sort {query.sort} does not apply to the trace report. Sort by time or duration, or use --type stats."
        )
    if sorts_by_duration(query) and query.last is not None:
        raise PexError(
            "--last lists the latest events, and --sort duration the longest. Give one of them, or use --top."
        )
    return sorts_by_duration(query)


def _longest(batches: Iterable[Events], count: int | None) -> Iterator[Events]:
    """The events that have a duration, longest first, after the operations that never ended."""

    def in_order(events: Events) -> Events:
        return events.take(np.argsort(np.where(events.duration_ns == NONE, -NEVER, -events.duration_ns), kind="stable"))

    kept: list[Events] = []
    for events in batches:
        kept.append(events.take((events.duration_ns != NONE) | never_ended(events)))
        if count is not None:
            kept = [in_order(Events.joined(kept)).take(slice(count))]
    longest = in_order(Events.joined(kept))
    return (longest.take(slice(start, start + _BATCH)) for start in range(0, len(longest), _BATCH))


def _chosen(selection: Selection, events: Events, is_owned: Mask) -> Events:
    """A gap stays in view whatever code is asked for: it may have held some."""
    query, stacks, selected = selection.query, selection.trace.stacks, selection.codes.selected
    fits = selection.is_under[events.stack]
    if query.match:
        fits &= selected[selection.symbols(events)] | selected[stacks.location[events.stack]]
    if query.depth is not None:
        fits &= depths(stacks["height"], events) <= query.depth
    fits = (fits | (events.kind == EventKind.LOST)) & is_owned[events.stack]
    return events if fits.all() else events.take(fits)


def _first(batches: Iterable[Events], count: int | None) -> Iterator[Events]:
    left = NEVER if count is None else count
    for events in batches:
        yield events.take(slice(min(left, NEVER)))
        if (left := left - len(events)) <= 0:
            return


def _last(backward: Iterable[Events], count: int) -> Iterator[Events]:
    kept = []
    for events in backward:
        kept.append(events.take(slice(max(0, len(events) - count), None)))
        if (count := count - len(events)) <= 0:
            break
    return reversed(kept)


def _sections(selection: Selection) -> Iterator[tuple[Mask, tuple[int, int]]]:
    """Each job's or thread's stacks and the time of its events, in the order in which they began."""
    owners = Owners.of(selection.collection, selection.query)
    owner = owners.of_thread[selection.trace.stacks.thread]
    first, last = np.full(len(owners.entries), NEVER), np.full(len(owners.entries), NONE)
    for events in selection.in_window((), selection.window):
        np.minimum.at(first, owner[events.stack], events.time_ns)
        np.maximum.at(last, owner[events.stack], events.time_ns)
    for number in np.argsort(first, kind="stable").tolist():
        if last[number] != NONE and (is_owned := selection.is_owned & (owner == number)).any():
            yield is_owned, (int(first[number]), int(last[number]))


def within_imports(selection: Selection) -> Mask:
    """A launcher finds its module through the importers, but runs it from outside."""
    stacks, symbols = selection.trace.stacks, selection.collection.symbols
    importer = np.array([*map(is_importer, symbols), False])
    return np.append(nearest(stacks.parent, importer[stacks.location]) != NONE, False)[stacks.parent]
