"""Setting apart the waits of threads that have nothing to do, so that they do not crowd out the work."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from pex.analysis.listing.listing import Idling
from pex.analysis.naming.own_code import ends_idle_path, symbols_where
from pex.analysis.stacks.requests import request_symbols
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Figures, Mask, sum_by
from pex.model.forest import nearest
from pex.model.metrics import CPU, ELAPSED, SAMPLES, WAIT, WAIT_CAUSE_SAMPLES, WAIT_CAUSES, WAIT_SAMPLES
from pex.model.samples.profile import Profile
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.language import Origin
from pex.runtimes.languages import language_of

_MOST_BUSY, _MOST_OF_ALL_CPU, _IN_ONE_PLACE = 0.01, 0.5, 0.9
"""An idle thread runs for less than the first share of its time. All such together have less than the second share of
the CPU time. At least the third share of its wait is in one place."""
_LONG_LIVED, _CROWDING = 0.25, 0.5
"""Some other thread has to last for the first share of the longest idle wait. Idle waits are set apart only if they
are more than the second share of all thread time."""
_WAITS_FOR_CLIENTS = re.compile("accept|select|poll|listen|serve|loop|run", re.IGNORECASE)
"""A wait for the network in a procedure of any other name is taken to be one for an answer."""
_TAKES_LOCK = re.compile("mutex|rwlock|lll_lock|acquire|__enter__", re.IGNORECASE)
_CAUSES = tuple(WAIT_CAUSES)
_READY = ("runqueue", "gil")
"""A thread that waits for one of these has work to do."""


@dataclass(frozen=True)
class _Table:
    stacks: StackTable
    symbol: Column
    """Of each row."""
    cpu: str
    wait: str
    causes: tuple[str, ...]
    reads_queue: Mask
    """The rows whose waits for a lock are waits for an item of a built-in queue."""

    def without_waits(self, rows: Mask) -> StackTable:
        """A row with no path has no known callers. They are those of its thread that have as much cumulative wait."""
        stacks = self.stacks
        gone = {
            name: stacks[name] * (rows if cause == "lock" else rows & ~self.reads_queue)
            for cause, name in zip(_CAUSES, self.causes, strict=True)
            if cause not in _READY
        }
        gone[self.wait] = np.sum(list(gone.values()), axis=0)
        names = list(gone)
        whole = stacks.cumulative
        if whole:
            count = int(stacks.thread.max()) + 2
            of_thread = {name: sum_by(stacks.thread, gone[name], count)[stacks.thread] for name in names}
            is_caller = np.all([whole[name] >= of_thread[name] // 2 for name in names], axis=0)
            whole = _less(whole, {name: np.minimum(of_thread[name], whole[name]) * is_caller for name in names})
        return replace(stacks, metrics=_less(stacks.metrics, gone), cumulative=whole)


def _less(figures: Figures, gone: Figures) -> Figures:
    gone = gone | ({ELAPSED.name: gone[WAIT.name]} if ELAPSED.name in figures else {})
    return figures | {name: figures[name] - time for name, time in gone.items()}


def without_idling(collection: Collection) -> tuple[Collection, Idling | None]:
    """The collection with no wait on the rows where threads only idled, if those would crowd out the others."""
    if (table := _table_of(collection)) is None:
        return collection, None
    stacks = table.stacks
    cpu, wait = stacks[table.cpu], stacks[table.wait]
    if wait.sum() <= _CROWDING * (cpu.sum() + wait.sum()):
        return collection, None
    idle = _idle_rows(collection, table)
    if wait[idle].sum() <= _CROWDING * (cpu.sum() + wait.sum()):
        return collection, None
    rows, unit_ns = np.flatnonzero(idle), collection.profile.interval_ns if collection.profile else 1
    threads = dict(zip(stacks.thread[rows].tolist(), _main_causes(table, rows), strict=True))
    names = Counter(
        (re.sub(r"^Thread-\d+ \((.*)\)$|[-_ ]*\d+", r"\1", collection.threads[thread].name), cause)
        for thread, cause in threads.items()
        if thread != NONE
    )
    rest = table.without_waits(idle)
    idling = Idling(int(wait.sum() - rest[table.wait].sum()) * unit_ns, names)
    if collection.profile:
        return replace(collection, profile=replace(collection.profile, stacks=rest)), idling
    return replace(collection, tree=rest) if len(collection.tree) else replace(collection, procedures=rest), idling


def _table_of(collection: Collection) -> _Table | None:
    if profile := collection.profile:
        causes = tuple(metric.name for metric in WAIT_CAUSE_SAMPLES.values())
        symbol = np.array([each.symbol for each in profile.locations], np.int64)[profile.stacks.location]
        table = _Table(
            profile.stacks,
            symbol,
            SAMPLES.name,
            WAIT_SAMPLES.name,
            causes,
            _on_queue_lines(collection.symbols, profile),
        )
    else:
        stacks = collection.tree if len(collection.tree) else collection.procedures
        causes = tuple(metric.name for metric in WAIT_CAUSES.values())
        reads_queue = symbols_where(collection.symbols, lambda each: each.reads_queue)[stacks.location]
        table = _Table(stacks, stacks.location, CPU.name, WAIT.name, causes, reads_queue)
    is_measured = {table.cpu, table.wait, *table.causes} <= table.stacks.metrics.keys()
    return table if is_measured and len(table.stacks) else None


def _on_queue_lines(symbols: list[Symbol], profile: Profile) -> Mask:
    """The rows of the program's lines that take an item from a queue, and those of the C library's frames below."""
    is_native, reads_queue = np.zeros((2, len(profile.locations)), bool)
    for index, location in enumerate(profile.locations):
        language = language_of((symbol := symbols[location.symbol]).kind)
        is_native[index] = symbol.kind is SymbolKind.NATIVE
        if location.source is not None and language.origin(symbol) == Origin.PROGRAM:
            text = profile.sources[location.source].lines.get(location.line or 0, "")
            reads_queue[index] = language.only_reads_queue(text)
    stacks = profile.stacks
    return np.asarray(
        np.append(reads_queue[stacks.location], False)[nearest(stacks.parent, ~is_native[stacks.location])]
    )


def _main_causes(table: _Table, rows: Column) -> list[str]:
    return [_CAUSES[index] for index in np.argmax([table.stacks[name][rows] for name in table.causes], axis=0).tolist()]


def _idle_rows(collection: Collection, table: _Table) -> Mask:
    stacks, symbols, count = table.stacks, collection.symbols, len(collection.threads) + 1
    wait = stacks[table.wait]
    is_real = np.array([each.kind is not SymbolKind.FOLDED for each in symbols], bool)[table.symbol]
    thread_cpu, thread_wait = (sum_by(stacks.thread, stacks[name], count) for name in (table.cpu, table.wait))
    quiet = np.flatnonzero(thread_cpu[:-1] < _MOST_BUSY * thread_wait[:-1])
    for_work = _waits_for_work(symbols, table)
    is_worker = 2 * sum_by(stacks.thread, wait * for_work, count) > thread_wait
    quiet = quiet[~is_worker[quiet]]
    quiet = quiet[np.argsort(thread_cpu[quiet], kind="stable")]
    quiet = quiet[np.cumsum(thread_cpu[quiet]) <= _MOST_OF_ALL_CPU * thread_cpu.sum()]
    rows = np.flatnonzero(
        is_real & np.isin(stacks.thread, quiet) & (wait >= _IN_ONE_PLACE * thread_wait[stacks.thread])
    )
    idle = np.zeros(len(stacks), bool)
    for row, cause in zip(rows.tolist(), _main_causes(table, rows), strict=True):
        idle[row] = (
            _waits_for_news(symbols, table, row) if cause == "lock" else _may_idle(symbols[table.symbol[row]], cause)
        )
    others = np.delete(thread_cpu + thread_wait, stacks.thread[idle])
    idle &= others.max(initial=0) >= _LONG_LIVED * wait[idle].max(initial=0)
    in_request = nearest(stacks.parent, request_symbols(symbols)[table.symbol]) != NONE
    return np.asarray((idle | for_work) & ~in_request)


def _waits_for_news(symbols: list[Symbol], table: _Table, row: int) -> bool:
    """Whether a wait with the cause `lock` is one on a library's condition or queue. Any other may be a deadlock,
    however many threads are in it."""
    libraries: list[Symbol] = []
    while row != NONE and language_of((symbol := symbols[table.symbol[row]]).kind).origin(symbol) != Origin.PROGRAM:
        libraries.append(symbol)
        row = int(table.stacks.parent[row])
    if row != NONE and symbol.kind is not SymbolKind.NATIVE:  # The C library does the waiting for any kind of lock.
        libraries = [each for each in libraries if each.kind is not SymbolKind.NATIVE]
    return bool(libraries) and not any(_TAKES_LOCK.search(each.procedure) for each in libraries)


def _may_idle(symbol: Symbol, cause: str) -> bool:
    return cause == "sleep" or (cause == "network" and bool(_WAITS_FOR_CLIENTS.search(symbol.procedure)))


def _waits_for_work(symbols: list[Symbol], table: _Table) -> Mask:
    """The rows in which a worker waits for its next job or client, however busy it is between such waits."""
    stacks = table.stacks
    found = ends_idle_path(symbols, stacks.parent, table.symbol)
    is_native = np.array([each.kind is SymbolKind.NATIVE for each in symbols], bool)[table.symbol]
    found = np.append(found, False)[nearest(stacks.parent, ~is_native)]  # Samples also have the C library's frames.
    on_queue = table.reads_queue & (2 * stacks[table.causes[_CAUSES.index("lock")]] > stacks[table.wait])
    return np.asarray((found | on_queue) & (stacks[table.wait] > 0))
