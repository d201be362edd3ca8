"""Making a collection's heap from the jobs' ledgers."""

import os
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np

from pex.collectors.builder import CollectionBuilder
from pex.collectors.heap.books import Books, memory_use
from pex.collectors.heap.ledger import LARGEST_TICK
from pex.collectors.heap.locations import Locations
from pex.collectors.heap.reader import LedgerReader
from pex.collectors.heap.totals import Totals
from pex.collectors.heap.warnings import add_heap_warnings
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.forest import nearest
from pex.model.heap import Heap
from pex.model.job import Thread
from pex.model.metrics import PEAK_MEMORY
from pex.model.numbering import Numbering
from pex.model.samples.code import Location
from pex.process.procfs import CLOCK_TICK_S, age_s
from pex.runtimes.table import BY_SYMBOL_KIND
from pex.session.process_table import JobKey
from pex.session.since import Since
from pex.symbols.source.files import readable_for
from pex.symbols.source.indexing import embed_source, name_heap_locations

GROWTH_POINTS_KEPT = 32
"""The jobs have between this many and twice as many. A fixed number keeps the file from growing with the run."""
_LEFT_OUT = NONE - 1


def read_heap(builder: CollectionBuilder, since: Since) -> None:
    reader = LedgerReader(builder)
    reader.add_ledgers()
    builder.damaged += reader.damaged
    if not builder.session.definition.uses_hooks:
        builder.without_agent = "so it has no figures for its heap."
    totals, peak_tick = reader.total()
    if not builder.session.definition.heap_sample_bytes and totals.change.sum() > totals.stacks["peak_bytes"].sum():
        totals, peak_tick = totals.with_peak_at(LARGEST_TICK), builder.now  # A running job grew as it was read.

    def add() -> None:
        timeline = builder.timeline
        heap = builder.collection.heap = Heap(builder.session.definition.heap_sample_bytes)
        if peak_tick >= timeline.began:
            heap.peak_ns = timeline.ns(min(peak_tick, builder.now) - timeline.began)
        _add_stacks(builder, heap, totals, since)
        _add_memory_use(builder, heap, totals)
        add_heap_warnings(builder, totals)

    builder.steps.append(add)


def _add_stacks(builder: CollectionBuilder, heap: Heap, totals: Totals, since: Since) -> None:
    collection, session, timeline = builder.collection, builder.session, builder.timeline
    jobs = {ledger.job for ledger in totals.ledgers}
    uids = {process.uid for process in builder.processes if process.key in jobs}
    running = [process.pid for process in builder.jobs if process.ended_tick is None]
    locations = Locations(collection, heap, running, is_trusted=not uids - {os.getuid()})
    location = Numbering(heap.locations).add(map(locations.of, totals.frames))
    heap.stacks = totals.stacks.renumbered(location, _thread_numbers(builder, totals))
    growth = totals.growth_at(_growth_ticks(builder, totals))
    time_ns = np.array([timeline.ns(tick - timeline.began) for tick in growth.time_ns.tolist()], np.int64)
    heap.growth = replace(growth, time_ns=time_ns)

    own_file = session.plan.request.uncounted_file
    is_pex = heap.rows_where(lambda at: _file_of(heap, at) == own_file) if own_file else False
    _drop(heap, (heap.stacks.thread == _LEFT_OUT) | is_pex)

    may_read, cache = readable_for(uids), since.load() or {}
    name_heap_locations(collection, heap, locations.files, may_read=may_read, cache=cache)
    since.save(cache)
    embed_source(
        collection,
        heap,
        BY_SYMBOL_KIND,
        edited_after=_edited_after(builder, heap),
        may_read=may_read,
        keep_text=session.definition.embed_source,
    )


def _add_memory_use(builder: CollectionBuilder, heap: Heap, totals: Totals) -> None:
    programs = defaultdict[JobKey, list[Books]](list)
    for ledger in totals.ledgers:
        programs[ledger.job].append(ledger.books)
    if len(totals.ledgers) == 1:  # If the heap is sampled, the ledger's own figure is a different estimate.
        (alone,) = programs.values()
        alone[0] = alone[0]._replace(live_peak=int(heap.stacks["peak_bytes"].sum()))
    for process, number in builder.jobs.items():
        job = builder.collection.jobs[number]
        job.memory = memory_use(programs[process.key], job.usage.get(PEAK_MEMORY.name, 0))
        if job.memory:  # A survey's count is exact, and may be a little above the kernel's running one.
            job.usage[PEAK_MEMORY.name] = job.memory.kernel_peak


def _file_of(heap: Heap, location: Location) -> str | None:
    return None if location.source is None else heap.sources[location.source].path


def _drop(heap: Heap, unwanted: Mask) -> None:
    """Takes out these rows and all below them."""
    if unwanted.any():
        is_kept = nearest(heap.stacks.parent, unwanted) == NONE
        heap.replace_stacks(heap.stacks.take(np.flatnonzero(is_kept)), np.where(is_kept, np.cumsum(is_kept) - 1, NONE))


def _thread_numbers(builder: CollectionBuilder, totals: Totals) -> Column:
    """A thread that the collection does not have by itself is in its job's pool of threads, or else is added."""
    collection, jobs = builder.collection, {process.key: number for process, number in builder.jobs.items()}
    known = {(thread.job, thread.tid): number for number, thread in enumerate(collection.threads)}
    numbers = [_thread(collection, known, jobs[key], tid) if key in jobs else _LEFT_OUT for key, tid in totals.threads]
    return np.array([*numbers, NONE], np.int64)


def _thread(collection: Collection, known: dict[tuple[int, int | None], int], job: int, tid: int) -> int:
    key = job, tid if 0 < tid < 2**31 and ((job, tid) in known or (job, None) not in known) else None
    if key not in known:
        known[key] = len(collection.threads)
        collection.threads.append(Thread(*key, collection.jobs[job].name))
    return known[key]


def _growth_ticks(builder: CollectionBuilder, totals: Totals) -> Column:
    """The points end with the last job. While one runs, the last point is the present."""
    jobs, spacing = {ledger.job for ledger in totals.ledgers}, totals.spacing
    ends = [process.ended_tick for process in builder.processes if process.key in jobs]
    last = min(max((end or builder.now for end in ends), default=0), builder.now)
    first = max(builder.timeline.began, int(totals.tick.min(initial=last)))
    ticks = np.arange(-(-first // spacing) * spacing, last, spacing)
    if len(ticks) > GROWTH_POINTS_KEPT:
        ticks = ticks[np.linspace(0, len(ticks) - 1, GROWTH_POINTS_KEPT).round().astype(np.int64)]
    if None in ends:
        totals.tick = np.minimum(totals.tick, builder.now)
        return np.append(ticks, builder.now)
    return ticks


def _edited_after(builder: CollectionBuilder, heap: Heap) -> dict[int, float]:
    """By source file of managed code: when the first job that ran it began, after which it may have read the file."""
    born = np.array([*(process.born for process in builder.jobs), 0])
    born[NONE] = born[:-1].min(initial=2**62)
    job = np.array([*(thread.job for thread in builder.collection.threads), NONE])[heap.stacks.thread]
    source = np.array([NONE if at.source is None or at.image is not None else at.source for at in heap.locations], int)
    first = np.full(len(heap.sources) + 1, 2**62)
    np.minimum.at(first, source[heap.stacks.location], born[job])
    booted = time.time() - age_s(0)
    return {number: booted + (ticks + 1) * CLOCK_TICK_S for number, ticks in enumerate(first[:-1].tolist())}
