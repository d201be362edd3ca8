"""Making a collection's trace from its sites' pools: all threads' events in one order of time."""

from collections.abc import Iterator, Sequence

import numpy as np

from pex.abi.pool import Outsider
from pex.collectors.builder import CollectionBuilder
from pex.collectors.events import unwritten
from pex.collectors.events.availability import read_gaps
from pex.collectors.events.causes import FROM_KERNEL, Causes
from pex.collectors.events.config import JOBS, hears_kernel, wanted_kinds
from pex.collectors.events.decode import read_words
from pex.collectors.events.durations import Durations
from pex.collectors.events.kernel_jobs import KernelJobs
from pex.collectors.events.outside import Outside, SampleStacks
from pex.collectors.events.pool import Pool, read_pool
from pex.collectors.events.sources import Sources
from pex.collectors.events.stacks import StackMaker
from pex.collectors.events.warnings import add_trace_warnings
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.event_kinds import ENTRIES, EventKind
from pex.model.events import Events
from pex.model.packs import packed
from pex.model.progress import tracked
from pex.model.trace import Trace
from pex.process.untrusted import figure
from pex.session.process_table import ProcessEntry
from pex.session.since import Since
from pex.session.timeline import Timeline

_BLOCKS_AT_ONCE = 128
_NEVER = 2**62


def read_events(builder: CollectionBuilder, since: Since) -> None:
    session = builder.session
    kernel = KernelJobs(session, builder.processes, builder.timeline) if (session.memory / JOBS).exists() else None
    if kernel:  # What the kernel could not tell of a job is said with the other warnings about jobs.
        builder.steps.insert(0, lambda: kernel.add_warnings(builder.collection, builder.job_numbers(kernel.processes)))
    builder.steps.append(lambda: _add_trace(builder, kernel.processes if kernel else []))


def _add_trace(builder: CollectionBuilder, kernel_jobs: Sequence[ProcessEntry]) -> None:
    collection, session, timeline, processes = builder.collection, builder.session, builder.timeline, list(builder.jobs)
    jobs: dict[int, dict[int, int]] = {
        Outsider.FROM_KERNEL: builder.job_numbers(kernel_jobs),
        Outsider.FROM_SAMPLER: builder.sampled_jobs,
    }
    outside = Outside(jobs, builder.sample_rows, session.definition.threads)
    definition, sites, pools = session.definition, session.sites(), []
    for site in sites:
        try:
            pools.append(read_pool(site, definition, is_changing=not timeline.stopped))
        except OSError:
            collection.warnings.append(f"The events of user {site.uid} are missing: a job took their file away.")
            collection.complete = False
    trace = collection.trace = Trace(wanted_kinds(definition), definition.wrap)
    merger = _Merger(collection, processes, pools, timeline, outside)
    unwritten.mark_last_stacks(sites, processes, merger.sources, merger.stacks)
    durations, unwanted = Durations(), [kind for kind in ENTRIES if kind not in trace.kinds]
    causes = Causes(collection, definition, timeline, merger.stacks, merger.objects)
    for events in merger.stretches():
        events = causes.applied_to(events) if hears_kernel(definition) else events
        durations.add_to(events, merger.stacks.threads)
        events = _in_nanoseconds(events.take(~events.are(*unwanted)) if unwanted else events, timeline)
        collection.lost = figure(collection.lost + sum(events.value[events.kind == EventKind.LOST].tolist()))
        trace.packs += packed(events)
    trace.stacks, trace.objects = merger.stacks.table(), list(merger.objects)
    collection.warnings += read_gaps(session)
    add_trace_warnings(collection, session, pools)


class _Merger:
    """It takes the blocks in the order of their earliest events, so it holds about one for each thread at a time."""

    def __init__(
        self,
        collection: Collection,
        processes: Sequence[ProcessEntry],
        pools: list[Pool],
        timeline: Timeline,
        outside: Outside,
    ) -> None:
        self._collection, self._processes, self._pools, self._timeline = collection, processes, pools, timeline
        jobs = {(process.pid, process.born): number for number, process in enumerate(processes)}
        self.sources = Sources(collection, jobs, outside, [pool.site for pool in pools])
        self.stacks = StackMaker(collection.symbols)
        self._samples = SampleStacks(collection, outside, self.stacks)
        self.objects: dict[str, int] = {}
        self._source_of_block = [self.sources.of_blocks(pool) for pool in pools]

    def stretches(self) -> Iterator[Events]:
        used = [np.flatnonzero(source != NONE) for source in self._source_of_block]
        places = [
            np.stack([pool.field("earliest")[blocks], np.full(len(blocks), number), blocks])
            for number, (pool, blocks) in enumerate(zip(self._pools, used, strict=True))
        ]
        queue = np.concatenate([np.zeros((3, 0), np.int64), *places], axis=1)
        earliest, pool, block = queue[:, np.argsort(queue[0], kind="stable")]
        held, reached, now = Events.joined(list(self._unwritten())), self._timeline.began, self._timeline.now()
        for start in tracked(range(0, len(block) + 1, _BLOCKS_AT_ONCE), "Putting events in order"):
            stop = start + _BLOCKS_AT_ONCE
            pools, blocks = pool[start:stop], block[start:stop]
            held = Events.joined([held, *(self._read(each, blocks[pools == each]) for each in set(pools.tolist()))])
            np.clip(held.time_ns, reached, now, out=held.time_ns)
            order = np.argsort(held.time_ns, kind="stable")
            ready = np.searchsorted(held.time_ns[order], earliest[stop] if stop < len(block) else _NEVER)
            events, held = held.take(order[:ready]), held.take(order[ready:])
            if len(events):
                reached = int(events.time_ns[-1])
                yield events

    def _read(self, pool: int, blocks: Column) -> Events:
        written = read_words(self._pools[pool].blocks[blocks], self.objects)
        events, cells = written.events, written.events.stack
        events.stack = self.stacks.of_events(written, self.sources.all, self._source_of_block[pool][blocks])
        header = self._pools[pool].blocks["header"]
        is_kernels = (header["is_from_outside"][blocks] > 0) & (header["area"][blocks] == Outsider.FROM_KERNEL)
        if is_kernels.any():
            events.bytes[is_kernels[written.block]] = FROM_KERNEL
        if len(samples := np.flatnonzero(events.kind == EventKind.SAMPLE)):
            events.stack[samples] = self._samples.of_nodes(cells[samples])
            return events.take(events.stack != NONE)
        return events

    def _unwritten(self) -> Iterator[Events]:
        strikes: list[unwritten.Strike] = []
        for pool, source in zip(self._pools, self._source_of_block, strict=True):
            yield from unwritten.losses(pool, source, self.sources, self.stacks)
            yield from unwritten.unfinished(pool, source, self.sources, self.stacks, self.objects)
            strikes += unwritten.strikes(self._collection, pool, source, self.sources)
        yield from unwritten.exit_signals(
            self._collection, self._processes, strikes, self.sources, self.stacks, self.objects
        )


def _in_nanoseconds(events: Events, timeline: Timeline) -> Events:
    scale = 1 / timeline.ticks_per_ns
    events.time_ns = ((events.time_ns - timeline.began) * scale).astype(np.int64)
    took = np.minimum(events.duration_ns, _NEVER >> 4)
    events.duration_ns = np.where(took < 0, NONE, (took * scale).astype(np.int64))
    return events
