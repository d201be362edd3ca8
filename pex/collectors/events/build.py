"""Making a collection's trace from its sites' pools: all threads' events in one order of time."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import fields
from functools import cached_property
from itertools import chain

import numpy as np

from pex.collectors.builder import CollectionBuilder
from pex.collectors.events import unwritten
from pex.collectors.events.availability import beyond_kernel, no_events, read_gaps
from pex.collectors.events.causes import Causes
from pex.collectors.events.config import JOBS, needs_kernel_events, wanted_kinds
from pex.collectors.events.decode import RawEvents, read_words
from pex.collectors.events.details import parted
from pex.collectors.events.kernel_jobs import KernelJobs
from pex.collectors.events.pool import Pool, read_pool
from pex.collectors.events.sample_stacks import SampleStacks
from pex.collectors.events.settled import BlockCounts, Settled, Unsettled, guesses_before
from pex.collectors.events.sources import Sources
from pex.collectors.events.unfinished import unfinished
from pex.collectors.events.warnings import add_trace_warnings
from pex.model.columns import NONE, Column
from pex.model.events.batch import EventColumns, Events
from pex.model.events.kinds import ENTRIES, EventKind
from pex.model.events.packs import packed
from pex.model.events.trace import Trace
from pex.model.progress import tracked
from pex.process.untrusted import figure
from pex.session.since import Since
from pex.session.timeline import Timeline

_BLOCKS_AT_ONCE = 128
_NEVER = 2**62
_SETTLING_NS = 10**9
"""How far the horizon stays behind the present and behind new waits, where events may still be written."""


def read_events(builder: CollectionBuilder, since: Since) -> None:
    session, missing = builder.session, beyond_kernel(builder.session.definition)
    builder.needs_agent, builder.survives_signals = builder.needs_agent and bool(missing), False
    builder.without_agent = (
        f"so it has {no_events(missing)}." if missing else "so the kernel's events of it have no procedures."
    )
    kernel = KernelJobs(builder) if (session.memory / JOBS).exists() else None
    if kernel:  # What the kernel could not tell of a job is said with the other warnings about jobs.
        builder.steps.insert(0, kernel.add_warnings)
    builder.steps.append(lambda: _add_trace(builder, builder.job_numbers(kernel.processes if kernel else []), since))


def _add_trace(builder: CollectionBuilder, kernel_jobs: dict[int, int], since: Since) -> None:
    collection, session, pools = builder.collection, builder.session, []
    for site in session.sites():
        try:
            pools.append(read_pool(site, session.definition, is_changing=not builder.timeline.stopped))
        except OSError:
            collection.warnings.append(f"The events of user {site.uid} are missing: a job took their file away.")
            collection.intact = False
    earlier, threads = since.load() or Settled(), len(collection.threads)
    try:
        _Merger(builder, pools, kernel_jobs, earlier).add_trace(since)
    except Unsettled:
        del collection.threads[threads:]
        _Merger(builder, pools, kernel_jobs, Settled(earlier.read_at)).add_trace(since)
    collection.warnings += read_gaps(session)
    add_trace_warnings(collection, session, pools)


class _Merger:
    """Merges the events that are not settled yet, or raises Unsettled.

    Blocks are taken in the order of their earliest events, so about one for each thread is held at a time.
    """

    def __init__(self, builder: CollectionBuilder, pools: list[Pool], kernel: dict[int, int], earlier: Settled) -> None:
        self._collection, self._processes = collection, processes = builder.collection, list(builder.jobs)
        self._definition, self._timeline = builder.session.definition, builder.timeline
        self._pools, self._earlier, self._next = pools, earlier, Settled(builder.now)
        self.sources = Sources(builder, kernel, [pool.site for pool in pools])
        self.objects = earlier.objects
        self._source_of_block = [self.sources.of_blocks(pool) for pool in pools]
        self.stacks = self._next.stacks = earlier.resumed_stacks(self.sources)
        self._samples = SampleStacks(builder, self.stacks)
        unwritten.mark_last_stacks(builder.session.sites(), processes, self.sources, self.stacks)
        self._causes = Causes(collection, self._definition, self._timeline, self.stacks, self.objects)

    def add_trace(self, since: Since) -> None:
        trace = self._collection.trace = Trace(wanted_kinds(self._definition), self._definition.wrap)
        held, made, following = RawEvents.joined(list(self._unwritten())), self._earlier, self._next
        self._resume(held, settles=bool(since))
        stretches, later = self._stretches(held.take(held.tick >= made.horizon) if made.horizon else held), []
        for events in stretches if following.horizon else ():
            cut = int(np.searchsorted(events.tick, following.horizon))
            self._pack(events.take(slice(cut)), trace)
            if cut < len(events):
                later.append(events.take(slice(cut, None)))
                break
        following.packs, following.lost, following.durations = list(made.packs), made.lost, deepcopy(made.durations)
        following.marks, following.statuses = self._causes.marks, dict(self._causes.statuses)
        for events in chain(later, stretches):
            self._pack(events, trace)
        trace.packs, trace.current_lines = made.packs, self.stacks.lines
        trace.objects, trace.details = parted(self.objects)
        trace.stacks = self.stacks.table(self._collection.symbols)
        self._collection.lost = figure(self._collection.lost + made.lost)
        following.note_threads(self._collection, self._processes)
        since.save(following if following.horizon else None)

    def _resume(self, held: RawEvents, *, settles: bool) -> None:
        """Checks what the settled part was made from, and chooses the next horizon, or 0 to settle nothing."""
        earlier, following, causes = self._earlier, self._next, self._causes
        stays = self.stacks.stays.values() if needs_kernel_events(self._definition) else ()
        guesses = guesses_before(following.read_at, held, stays) if settles else []
        if (
            [guess for guess in guesses if guess[0] < earlier.horizon] != earlier.guesses
            or earlier.blocks.keys() - {pool.site.uid for pool in self._pools}
            or any(causes.status_at(stack) != status for stack, status in earlier.statuses.items())
            or self._samples.of_nodes(np.array([*earlier.samples], np.int64)).tolist() != [*earlier.samples.values()]
        ):
            raise Unsettled
        causes.marks, causes.statuses = earlier.marks, earlier.statuses
        following.samples, following.objects = earlier.samples, self.objects
        for pool, source in zip(self._pools, self._source_of_block, strict=True):
            following.blocks[pool.site.uid] = BlockCounts(pool, source != NONE, earlier.blocks.get(pool.site.uid))
        headers = [pool.header for pool in self._pools]
        if settles and not any(header.wraps and header.taken > header.block_count for header in headers):
            # A wait that has lasted since the previous read is expected to go on. A full pool's losses keep growing.
            new_waits = (tick for tick, stack, *_ in guesses if tick >= earlier.read_at and not self._has_ended(stack))
            recent = min([following.read_at, *new_waits])
            recent -= round(_SETTLING_NS * self._timeline.ticks_per_ns)
            horizon = max(min([recent, *(header.full_at for header in headers if header.full_at)]), earlier.horizon)
            following.horizon = horizon if horizon > self._timeline.began else 0
            following.guesses = [guess for guess in guesses if guess[0] < following.horizon]

    def _has_ended(self, stack: int) -> bool:
        """Whether the stack's job has ended, and so can overrule no guess."""
        thread = self.stacks.threads[stack]
        return thread != NONE and self._collection.jobs[self._collection.threads[thread].job].ended

    def _pack(self, events: RawEvents, trace: Trace) -> None:
        made, unwanted = self._earlier, [kind for kind in ENTRIES if kind not in trace.kinds]
        events = self._causes.applied_to(events) if needs_kernel_events(self._definition) else events
        made.durations.add_to(events, np.array(self.stacks.threads))
        events = events.take(~events.are(*unwanted)) if unwanted else events
        made.lost = figure(made.lost + sum(events.value[events.kind == EventKind.LOST].tolist()))
        made.packs += packed(_in_nanoseconds(events, self._timeline))

    def _stretches(self, held: RawEvents) -> Iterator[RawEvents]:
        unread = [self._next.blocks[pool.site.uid].unread for pool in self._pools]
        entries = [
            np.stack([pool.field("earliest")[blocks], np.full(len(blocks), number), blocks])
            for number, (pool, blocks) in enumerate(zip(self._pools, unread, strict=True))
        ]
        queue = np.concatenate([np.zeros((3, 0), np.int64), *entries], axis=1)
        earliest, pool, block = queue[:, np.argsort(queue[0], kind="stable")]
        reached, now = self._timeline.began, self._timeline.now()
        for start in tracked(range(0, len(block) + 1, _BLOCKS_AT_ONCE), "Putting events in order"):
            stop = start + _BLOCKS_AT_ONCE
            pools, blocks = pool[start:stop], block[start:stop]
            held = RawEvents.joined([held, *(self._read(each, blocks[pools == each]) for each in set(pools.tolist()))])
            np.clip(held.tick, reached, now, out=held.tick)
            order = np.argsort(held.tick, kind="stable")
            ready = np.searchsorted(held.tick[order], earliest[stop] if stop < len(block) else _NEVER)
            events, held = held.take(order[:ready]), held.take(order[ready:])
            if len(events):
                reached = int(events.tick[-1])
                yield events

    def _read(self, pool: int, blocks: Column) -> RawEvents:
        written = read_words(self._pools[pool].blocks[blocks], self.objects)
        events, cells = written.events, written.cell
        events.stack = self.stacks.of_events(written, self.sources.all, self._source_of_block[pool][blocks])
        if len(samples := np.flatnonzero(events.kind == EventKind.SAMPLE)):
            events.stack[samples] = self._samples.of_nodes(cells[samples])
        if self._next.horizon or self._earlier.horizon:
            was_early, is_early = (np.maximum(events.tick, 0) < each.horizon for each in (self._earlier, self._next))
            self._next.blocks[self._pools[pool].site.uid].count(blocks, written.block, was_early, is_early)
            early = samples[is_early[samples]]
            self._next.samples.update(zip(cells[early].tolist(), events.stack[early].tolist(), strict=True))
            events = events.take(~was_early) if was_early.any() else events
        is_left_out = events.stack == NONE if len(samples) else np.zeros(len(events), bool)
        forks = np.flatnonzero(events.kind == EventKind.FORK)
        for tid, joined in self._attaching_threads if len(forks) else ():
            is_left_out[forks[(events.value[forks] == tid) & (events.tick[forks] < joined)]] = True
        return events.take(~is_left_out) if is_left_out.any() else events

    @cached_property
    def _attaching_threads(self) -> list[tuple[int, int]]:
        """Each one's id, and the tick by which the kernel has told of its start as if the job had made it."""
        return [(tid, each.joined[0]) for each in self._processes if each.joined for tid in each.agents_tids]

    def _unwritten(self) -> Iterator[RawEvents]:
        strikes: list[unwritten.Strike] = []
        for pool, source in zip(self._pools, self._source_of_block, strict=True):
            yield from unwritten.losses(pool, source, self.sources, self.stacks)
            yield from unfinished(self._collection, pool, source, self.sources, self.stacks, self.objects)
            strikes += unwritten.strikes(self._collection, pool, source, self.sources)
        yield from unwritten.exit_signals(
            self._collection, self._processes, strikes, self.sources, self.stacks, self.objects
        )


def _in_nanoseconds(events: RawEvents, timeline: Timeline) -> Events:
    scale, took = 1 / timeline.ticks_per_ns, np.minimum(events.ticks_taken, _NEVER >> 4)
    return Events(
        **{each.name: getattr(events, each.name) for each in fields(EventColumns)},
        time_ns=((events.tick - timeline.began) * scale).astype(np.int64),
        duration_ns=np.where(took < 0, NONE, (took * scale).astype(np.int64)),
    )
