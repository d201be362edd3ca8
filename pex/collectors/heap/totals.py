"""The heap's totals on their way into a collection, before frames have names, and adding up those of many jobs."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pex.collectors.heap.books import Books
from pex.model.columns import NONE, Column, empty_column, joined, joined_rows, sum_by
from pex.model.heap import Growth
from pex.model.numbering import Numbering
from pex.model.stacks import StackTable, joined_stacks
from pex.model.symbol import Symbol
from pex.session.process_table import JobKey

JOBS_KEPT_APART, ROWS_KEPT_APART = 128, 1_000_000
_AT_PEAK = ("peak_bytes", "peak_bytes_variance")


class ImageName(NamedTuple):
    """An executable or a library, as a job had it loaded."""

    path: str
    identity: str
    """Its inode, size and time of last change in ns, in decimal. Empty if the job could not tell."""


class Frame(NamedTuple):
    code: Symbol | ImageName
    position: int
    """A line of a procedure, or 0. In an image, an address."""


class LedgerSummary(NamedTuple):
    name: str
    job: JobKey
    storage_bytes: int
    is_folded: bool
    lost: int
    has_peak_slot: bool
    estimated_bytes: int
    books: Books


@dataclass
class Totals:
    """Those of the jobs that share one peak, which are the jobs that joined one site."""

    peak: int = 0
    """The site's peak when they were read. If it has risen since, jobs that had ended have no part in it."""
    ledgers: list[LedgerSummary] = field(default_factory=list)
    threads: list[tuple[JobKey, int]] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    stacks: StackTable = field(default_factory=StackTable)
    """Its locations are indexes in `frames`."""
    spacing: int = 1
    """Live bytes are known at the ticks that are multiples of this power of two."""
    tick: Column = field(default_factory=empty_column)
    stack: Column = field(default_factory=empty_column)
    change: Column = field(default_factory=empty_column)
    """From each tick on, a stack held so many more bytes."""

    def at_peak(self, peak: int) -> "Totals":
        """The totals of ended jobs, when the site's peak has become this."""
        if peak == self.peak or not len(self.stacks):
            return replace(self, peak=peak)
        metrics = {name: column * (name not in _AT_PEAK) for name, column in self.stacks.metrics.items()}
        return replace(self, peak=peak, stacks=replace(self.stacks, metrics=metrics))

    def with_peak_at(self, tick: int) -> "Totals":
        """The totals with what each stack held at the last point up to this tick as its part of the peak."""
        held = sum_by(self.stack, self.change * (self.tick <= tick), len(self.stacks)).clip(0)
        return replace(self, stacks=replace(self.stacks, metrics=self.stacks.metrics | {"peak_bytes": held}))

    def growth_at(self, ticks: Column) -> Growth:
        """The changes up to each of these rising ticks, which are left as the growth's times."""
        point = np.searchsorted(ticks, self.tick)
        kept = point < len(ticks)
        return Growth(ticks, point[kept], self.stack[kept], self.change[kept]).regrouped(np.arange(len(self.stacks)))

    def largest_total(self) -> float:
        columns = (*self.stacks.metrics.values(), abs(self.change))
        return max(float(column.sum(dtype=np.float64)) for column in columns)


def add_up(parts: Sequence[Totals], spacing: int, apart: Container[JobKey] | None) -> Totals:
    """The rows of the earliest jobs and of those in `apart` keep their threads. With None, all do."""
    frames, threads = Numbering[Frame]([]), Numbering[tuple[JobKey, int]]([])
    stacks = joined_stacks(
        [part.stacks.renumbered(frames.add(part.frames), threads.add(part.threads)) for part in parts]
    )
    if apart is not None:
        stacks = replace(stacks, thread=_kept_apart(threads.items, stacks.thread, apart)[stacks.thread])
    used, thread = np.unique(np.append(stacks.thread, NONE), return_inverse=True)
    stacks, row = replace(stacks, thread=thread[:-1] - 1).merged()
    spacing = max([spacing, *(part.spacing for part in parts)])
    ticks, point = np.unique(-(-joined(part.tick for part in parts) // spacing) * spacing, return_inverse=True)
    stack = joined_rows([part.stack for part in parts], [len(part.stacks) for part in parts])
    growth = Growth(ticks, point, stack, joined(part.change for part in parts)).regrouped(row)
    return Totals(
        peak=max((part.peak for part in parts), default=0),
        ledgers=[ledger for part in parts for ledger in part.ledgers],
        threads=[threads.items[number] for number in used[1:].tolist()],
        frames=frames.items,
        stacks=stacks,
        spacing=spacing,
        tick=ticks[growth.point],
        stack=growth.stack,
        change=growth.change,
    )


def _kept_apart(threads: Sequence[tuple[JobKey, int]], thread: Column, apart: Container[JobKey]) -> Column:
    """Each thread's own number, or NONE. A job's threads are all kept apart, or none."""
    rows, counts = dict[JobKey, int](), np.bincount(thread + 1, minlength=len(threads) + 1)[1:].tolist()
    for (job, _), count in zip(threads, counts, strict=True):
        rows[job] = rows.get(job, 0) + count
    earliest = sorted(rows, key=lambda job: job[::-1])[:JOBS_KEPT_APART]
    before = np.cumsum([0, *(rows[job] for job in earliest)])
    kept = set(earliest[: np.searchsorted(before, ROWS_KEPT_APART)])
    return np.array([*(at if job in kept or job in apart else NONE for at, (job, _) in enumerate(threads)), NONE])
