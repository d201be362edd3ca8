"""Where a report's heap comes from: the totals that were kept, or else a trace's events."""

from dataclasses import replace

import numpy as np

from pex.analysis.events.selection import Selection
from pex.analysis.heap.replay.usage import replayed
from pex.analysis.naming.own_code import is_plumbing
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window
from pex.model.collection import Collection
from pex.model.events.kinds import EventKind
from pex.model.heap import Heap
from pex.model.samples.code import Location
from pex.model.symbol import NO_PROCEDURE, Symbol
from pex.runtimes.language import Origin
from pex.runtimes.languages import language_of

_WITHOUT_FREES = ("allocations", "bytes", "mapped_bytes")


def has_heap(collection: Collection) -> bool:
    return collection.heap is not None or (collection.trace is not None and EventKind.ALLOC in collection.trace.kinds)


def is_from_events(collection: Collection, query: Query) -> bool:
    """Events have times, and give chosen jobs a peak of their own. But they have no lines, and may have been lost."""
    if collection.trace is None or EventKind.ALLOC not in collection.trace.kinds:
        return False
    needs_lines = query.source or query.level == "statement"
    has_own_peak = (query.jobs or query.threads) and not (needs_lines or collection.lost)
    return collection.heap is None or (query.type != "growth" and bool(Window.of(query) or has_own_peak))


def with_heap(collection: Collection, query: Query | None = None) -> Collection:
    """The collection with a `heap`, if it has any. That of events has only the allocations that the query selects."""
    query = query or Query()
    if not is_from_events(collection, query):
        return collection
    if is_of_growth := query.type == "growth":  # Its window chooses the time to judge, and not allocations.
        query = replace(query, since_ns=None, until_ns=None)
    lists_allocators = query.view != "tree" and not (query.callers or query.charge_back)
    selection = Selection.of(collection, query if lists_allocators else replace(query, match=()))
    (stacks, growth), symbols = replayed(selection, with_growth=is_of_growth), [*collection.symbols, NO_PROCEDURE]
    if EventKind.FREE not in selection.trace.kinds:
        stacks = stacks.only(_WITHOUT_FREES)
    heap = Heap(
        locations=[Location(number, is_system=_is_library(symbol)) for number, symbol in enumerate(symbols)],
        stacks=replace(stacks, location=np.mod(stacks.location, len(symbols)), labels={}),
        growth=growth,
        is_replayed=True,
    )
    return replace(collection, symbols=symbols, heap=heap)


def _is_library(symbol: Symbol) -> bool:
    language = language_of(symbol.kind)
    return language.origin(symbol) is not Origin.PROGRAM if language.engine else is_plumbing(symbol)
