"""The part of a trace that an earlier read has packed, and the checks that it still holds.

An event can be written long after its time, as a wait is once it has ended. So nothing is assumed: a read notes what
the part before a tick, the horizon, was made from, and the next read starts afresh if any of that has changed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from pex.collectors.events.decode import RawEvents
from pex.collectors.events.durations import Durations
from pex.collectors.events.pool import Pool
from pex.collectors.events.sources import Sources
from pex.collectors.events.stacks import StackMaker
from pex.model.collection import Collection
from pex.model.columns import Column, Mask
from pex.model.events.packs import Pack
from pex.session.process_table import JobKey, ProcessEntry

_BLOCK = np.dtype([(name, np.int64) for name in ("sequence", "words", "early", "events")])


class Unsettled(Exception):
    """Something before the horizon has changed."""


class BlockCounts:
    """For each block of a pool: how full it is, and how many of its events lie before the horizon."""

    def __init__(self, pool: Pool, is_used: Mask, earlier: "BlockCounts | None") -> None:
        self._rows = rows = np.zeros(len(pool.blocks), _BLOCK)
        known = earlier._rows if earlier else rows[:0]
        sequence, words = pool.field("sequence") * is_used, pool.field("words")
        if len(known) > len(rows) or ((known["sequence"] != sequence[: len(known)]) & (known["early"] > 0)).any():
            raise Unsettled
        rows[: len(known)] = known
        has_changed = (rows["sequence"] != sequence) | (rows["words"] != words)
        self.unread = np.flatnonzero((sequence > 0) & (has_changed | (rows["early"] < rows["events"])))
        """The blocks that are new, have grown, or have events from the earlier horizon on."""
        rows["sequence"], rows["words"] = sequence, words

    def count(self, blocks: Column, block: Column, was_early: Mask, is_early: Mask) -> None:
        """Each event has its index in `blocks`, and whether it lies before the earlier horizon and the new one."""
        if (np.bincount(block[was_early], minlength=len(blocks)) != self._rows["early"][blocks]).any():
            raise Unsettled
        self._rows["early"][blocks] = np.bincount(block[is_early], minlength=len(blocks))
        self._rows["events"][blocks] = np.bincount(block, minlength=len(blocks))


@dataclass
class Settled:
    read_at: int = 0
    horizon: int = 0
    packs: list[Pack] = field(default_factory=list)
    lost: int = 0
    durations: Durations = field(default_factory=Durations)
    marks: RawEvents = field(default_factory=lambda: RawEvents.of(0))
    objects: dict[str, int] = field(default_factory=dict)
    stacks: StackMaker = field(default_factory=StackMaker)
    threads: dict[int, tuple[JobKey, int | None, str]] = field(default_factory=dict)
    """By the numbers in `stacks`, which are others in a later collection: job, tid and name."""

    blocks: dict[int, BlockCounts] = field(default_factory=dict)
    """Each pool's counts, by the user of its site."""
    samples: dict[int, int] = field(default_factory=dict)
    """The stack of each of the sampler's nodes, which changes as a program comes to be indexed."""
    statuses: dict[int, int] = field(default_factory=dict)
    """By the stack of each process's exit, the status that it was given."""
    guesses: list[tuple[int, ...]] = field(default_factory=list)
    """See `guesses_before`."""

    def note_threads(self, collection: Collection, processes: Sequence[ProcessEntry]) -> None:
        for number in sorted(self.stacks.thread_numbers()):
            thread = collection.threads[number]
            self.threads[number] = processes[thread.job].key, thread.tid, thread.name

    def resumed_stacks(self, sources: Sources) -> StackMaker:
        """The same rows, with this collection's threads."""
        if any(job not in sources.jobs for job, _, _ in self.threads.values()):
            raise Unsettled
        threads = {old: sources.thread(sources.jobs[job], tid, name) for old, (job, tid, name) in self.threads.items()}
        if len(set(threads.values())) < len(threads):
            raise Unsettled
        self.stacks.resume(threads)
        return self.stacks


def guesses_before(tick: int, unwritten: RawEvents, stays: Iterable[tuple[int, int]]) -> list[tuple[int, ...]]:
    """What a thread may yet overrule: unwritten events, and its stay at its last hook. Tick and stack come first."""
    columns = unwritten.tick, unwritten.stack, *vars(unwritten).values()
    events = zip(*(column.tolist() for column in columns), strict=True)
    return sorted(guess for guess in (*events, *stays) if guess[0] < tick)
