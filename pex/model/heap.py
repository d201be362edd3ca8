"""The heap: what each call path and line allocated, held at the peak and never freed, and how that grew."""

from dataclasses import dataclass, field, replace

import numpy as np

from pex.model.columns import NONE, Column, empty_column, group_ids, sum_by
from pex.model.metrics import HEAP_METRICS, Metric
from pex.model.samples.located import LocatedStacks

MOST_POINTS = 1024
"""A collection has no more growth points than this, which bounds the matrix of `Growth.live_bytes`."""


@dataclass
class Growth:
    """Each stack's live bytes at a few points in time, kept as changes because most stacks seldom change.

    The columns other than `time_ns` have an entry for each point and stack whose bytes differ from the point before.
    """

    time_ns: Column = field(default_factory=empty_column)
    """The points in rising order, counted from the start of the collection. Nothing was live before the first."""
    point: Column = field(default_factory=empty_column)
    """The index in `time_ns`."""
    stack: Column = field(default_factory=empty_column)
    """The row in `Heap.stacks`."""
    change: Column = field(default_factory=empty_column)
    """In bytes. It is negative for a fall."""

    def __len__(self) -> int:
        return len(self.stack)

    def live_bytes(self, group: Column, count: int) -> Column:
        """A matrix of `count` groups by points. `group` has each stack's, or NONE to leave the stack out."""
        matrix = np.zeros((count + 1, len(self.time_ns)), np.int64)
        np.add.at(matrix, (group[self.stack], self.point), self.change)
        return np.cumsum(matrix[:-1], axis=1)

    def rises(self, stacks: int) -> Column:
        """For each stack, all that it ever rose by."""
        return sum_by(self.stack, self.change.clip(0), stacks)

    def regrouped(self, target: Column) -> "Growth":
        """`target` has each stack's new row, or NONE to drop it."""
        kept = target[self.stack] != NONE
        stack, point = target[self.stack[kept]], self.point[kept]
        group, first = group_ids(stack, point)
        change = sum_by(group, self.change[kept], len(first))
        first = first[change != 0]
        return replace(self, point=point[first], stack=stack[first], change=change[change != 0])


@dataclass
class Heap(LocatedStacks):
    """Its stacks have `HEAP_METRICS`, and `HEAP_VARIANCES` if allocations were sampled.

    A row's thread is the one that allocated, whichever thread freed. `peak_bytes` is what a stack held at the one
    moment when all jobs together held the most, so it adds up. The kernel's peak of each job is in `Job.usage`.
    """

    sample_bytes: int = 0
    """The mean bytes between sampled allocations, which makes the figures estimates. 0 if every block was tracked."""
    peak_ns: int | None = None
    """When the peak was, counted from the start of the collection. None if that is not known."""
    growth: Growth = field(default_factory=Growth)
    is_replayed: bool = False
    """Whether a report worked it out from a trace's events. It then has no lines, and is never stored."""

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that were measured."""
        return [metric for metric in HEAP_METRICS if metric.name in self.stacks.metrics or not len(self.stacks)]

    @property
    def rows_in_use(self) -> Column:
        return self.growth.stack

    def _follow_rows(self, final: Column) -> None:
        self.growth = self.growth.regrouped(final)
