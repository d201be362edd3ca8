"""The events that a query selects, and the procedure that each is charged to."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from pex.analysis.listing.code import Code, Codes
from pex.analysis.naming.own_code import is_plumbing
from pex.analysis.query.patterns import no_match, select
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window
from pex.analysis.stacks.requests import chosen_symbols, within
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.errors import PexError
from pex.model.events.batch import Events
from pex.model.events.kinds import ENTRIES, EXITS, EventKind
from pex.model.events.trace import Trace
from pex.model.forest import nearest
from pex.model.patterns import matches
from pex.model.symbol import NOT_SELECTED, Symbol, SymbolKind
from pex.runtimes.languages import language_of

KINDS = {kind.name.lower(): kind for kind in EventKind}
_LARGE_BLOCK = 16 << 20
_IN_PLACE = (*ENTRIES, *EXITS, EventKind.FAULT, EventKind.SIGNAL, EventKind.SAMPLE)
"""Events of these kinds belong to the top of their stack. Any other is charged to the code that requested it."""
_OF_LOCKS = (EventKind.LOCK, EventKind.UNLOCK, EventKind.WAIT, EventKind.HOLD)


@dataclass(frozen=True)
class Selection:
    collection: Collection
    trace: Trace
    query: Query
    codes: Codes
    """The codes have one more entry, for no procedure, which the symbol NONE leads to."""
    requester: Column
    """For each stack, the symbol of its innermost procedure that is not of a language's runtime library."""
    is_owned: Mask
    """For each stack, whether --job and --thread select it."""
    is_under: Mask
    """For each stack, whether --under selects it."""
    warnings: list[str]

    @classmethod
    def of(cls, collection: Collection, query: Query) -> "Selection":
        trace, symbols = collection.trace, collection.symbols
        assert trace is not None
        stacks, codes = trace.stacks, Codes.of(collection, query)
        codes = replace(
            codes,
            entries=[*codes.entries, Code("unknown")],
            of_symbol=np.append(codes.of_symbol, len(codes.entries)),
            selected=np.append(codes.selected, not query.match),
            import_frames=np.append(codes.import_frames, False),
        )
        own = nearest(stacks.parent, ~np.array([*map(is_runtime, symbols), False])[stacks.location])
        requester = np.where(own == NONE, stacks.location, stacks.location[own])
        threads, warnings = chosen_threads(collection, query)
        warnings += window.warnings(collection) if (window := Window.of(query)) else []
        is_under = np.ones(len(stacks), bool)
        if query.under:
            outer = select(symbols, query.under, "procedure")
            is_under = nearest(stacks.parent, np.append(outer, False)[stacks.location]) != NONE
            warnings += [] if outer.any() else [no_match(symbols, query.under, "procedure")]
        if query.requests:
            is_under &= within(stacks, chosen_symbols(symbols, query.requests))
        return cls(
            collection, trace, query, codes, requester, threads[stacks.thread], is_under, codes.warnings + warnings
        )

    @property
    def window(self) -> tuple[int, int]:
        """The times that --from and --to select, both ends included."""
        return astuple(Window.of(self.query) or Window())

    @property
    def selected_stacks(self) -> Mask:
        """For each stack, whether the operations that it requests are selected."""
        selected = self.codes.selected
        return np.asarray(
            self.is_owned & self.is_under & (selected[self.requester] | selected[self.trace.stacks.location])
        )

    @cached_property
    def locker(self) -> Column:
        """As `requester`, but passing over the wrappers of locks too, where the stack has anything else."""
        stacks, symbols = self.trace.stacks, self.collection.symbols
        is_own = [not (is_runtime(each) or is_plumbing(each)) for each in symbols]
        own = nearest(stacks.parent, np.array([*is_own, False])[stacks.location])
        return np.where(own == NONE, self.requester, stacks.location[own])

    def symbols(self, events: Events) -> Column:
        symbols = np.where(
            events.are(*_IN_PLACE), self.trace.stacks.location[events.stack], self.requester[events.stack]
        )
        of_locks = events.are(*_OF_LOCKS)
        return np.where(of_locks, self.locker[events.stack], symbols) if of_locks.any() else symbols

    def in_window(
        self, kinds: Sequence[EventKind], window: tuple[int, int], backward: bool = False
    ) -> Iterator[Events]:
        # Once it has freed a block this large, glibc stops returning each batch's memory only to fault it in again.
        np.empty(_LARGE_BLOCK, np.uint8)
        since, until = window
        trace = self.trace.between(since, until)
        for events in (trace.batches_from_end if backward else trace.batches)(*kinds):
            start, stop = np.searchsorted(events.time_ns, since), np.searchsorted(events.time_ns, until, side="right")
            if start < stop:
                yield events.take(slice(start, stop))


def asked_kinds(query: Query) -> list[EventKind]:
    for word in query.events:
        if word not in KINDS:
            raise PexError(f"--event {word} is unknown. Choose from {', '.join(KINDS)}.")
    return [KINDS[word] for word in query.events]


def untraced(trace: Trace, query: Query) -> list[str]:
    """The warning for kinds that --event names in vain."""
    held = {*trace.kinds, *trace.counts(), EventKind.LOST} if query.events else set()
    missing = [word for word in query.events if KINDS[word] not in held]
    return [f"The definition did not ask for these events: {', '.join(missing)}."] if missing else []


def is_runtime(symbol: Symbol) -> bool:
    is_own = symbol.kind not in (SymbolKind.BUILTIN, SymbolKind.REQUEST) and symbol != NOT_SELECTED
    return not is_own or language_of(symbol.kind).is_runtime_library(symbol.program)


def chosen_threads(collection: Collection, query: Query) -> tuple[Mask, list[str]]:
    """Which threads are selected. The last entry is the unknown thread, whose lost events may be anybody's."""
    jobs = [_fits(query.jobs, job.pid, job.name) for job in collection.jobs]
    threads = [_fits(query.threads, thread.tid, thread.name) for thread in collection.threads]
    warnings = [
        f"No {noun} matches {' or '.join(patterns)}. `--type task --by {noun}` lists them."
        for noun, patterns, found in (("job", query.jobs, jobs), ("thread", query.threads, threads))
        if patterns and not any(found)
    ]
    pairs = zip(threads, collection.threads, strict=True)
    chosen = [not warnings if thread.is_shared else fits and jobs[thread.job] for fits, thread in pairs]
    return np.array([*chosen, not warnings]), warnings


def chosen_jobs(collection: Collection, query: Query) -> list[int]:
    return [number for number, job in enumerate(collection.jobs) if _fits(query.jobs, job.pid, job.name)]


def _fits(patterns: Sequence[str], number: int | None, name: str) -> bool:
    return not patterns or any(pattern == str(number) or matches(pattern, name) for pattern in patterns)
