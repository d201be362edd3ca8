"""What each stack allocated, held at the peak, and never freed."""

from collections.abc import Iterator
from contextvars import copy_context
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pex.analysis.events.selection import Selection
from pex.analysis.heap.replay.lifetimes import FOREVER, Lifetimes
from pex.analysis.heap.replay.mappings import FUNCTIONS, Mappings
from pex.analysis.query.window import NEVER
from pex.model.columns import NONE, Column, Figures, Mask, joined
from pex.model.events.batch import Events
from pex.model.events.kinds import EventKind
from pex.model.heap import Growth
from pex.model.metrics import HEAP_METRICS
from pex.model.stacks import StackTable

_POINTS = 64
_MOST_TIMES = 100_000
"""How many blocks' times are kept, to place the points of growth by."""


def replayed(selection: Selection, *, with_growth: bool) -> tuple[StackTable, Growth]:
    """The stacks with `HEAP_METRICS`. The filters choose allocations, whose releases count wherever they came."""
    replay, kinds = _Replay(selection), (EventKind.ALLOC, EventKind.FREE, EventKind.EXEC)
    for events in _one_ahead(selection.in_window(kinds, (selection.window[0], NEVER))):
        replay.add(events)
    figures, ends = replay.figures()
    until_ns = replay.last_ns if selection.collection.lost else max(replay.last_ns, selection.collection.end_ns)
    return replace(selection.trace.stacks, metrics=figures), replay.growth(ends, until_ns) if with_growth else Growth()


def _one_ahead(batches: Iterator[Events]) -> Iterator[Events]:
    """Unpacks each on another processor while the one before is replayed. numpy lets go of the GIL."""
    from concurrent.futures import ThreadPoolExecutor  # With logging, which other reports need not wait for.

    context = copy_context()  # It has the watcher of progress.

    def unpack() -> Events | None:
        return context.run(next, batches, None)

    with ThreadPoolExecutor(1) as unpacker:
        coming = unpacker.submit(unpack)
        while (events := coming.result()) is not None:
            coming = unpacker.submit(unpack)
            yield events


class _Blocks(NamedTuple):
    """The blocks that one batch made. Fresh memory costs more than arithmetic does, so the columns are narrow."""

    numbers: slice
    size: NDArray[Any]
    stack: NDArray[Any]


def _narrowed(column: Column) -> NDArray[Any]:
    return column.astype(np.min_scalar_type(column.max(initial=0)))


class _Replay:
    """A job has a new address space after each `exec`. A forked child's begins empty: what it frees of its inheritance
    is its own copy, and the parent's block lives on."""

    def __init__(self, selection: Selection) -> None:
        collection, trace = selection.collection, selection.trace
        self._chosen, self._until = selection.selected_stacks, selection.window[1]
        self._job = np.array([*(thread.job for thread in collection.threads), 0])[trace.stacks.thread]
        self._is_mapping = np.array([*(name in FUNCTIONS for name in trace.objects), False])
        jobs = max(1, len(collection.jobs))
        self._lifetimes, self._mappings = Lifetimes(trace.event_count), Mappings(len(trace.stacks))
        self._blocks: list[_Blocks] = []
        self._space = np.arange(jobs)
        self._execs: list[tuple[int, int]] = []
        """The job, and how many blocks had been made."""
        self._end_ns = np.full(jobs, NEVER)
        next_origin_ns = [*(origin.offset_ns - 1 for origin in collection.origins[1:]), NEVER]
        for number, job in enumerate(collection.jobs):
            self._end_ns[number] = next_origin_ns[job.origin]
            if job.ended:
                self._end_ns[number] = min(self._end_ns[number], job.end_ns)
        self._gone = np.zeros(jobs, np.int64)
        """For each job, how many blocks had been made when it ended."""
        self._stride = 1 + trace.event_count // _MOST_TIMES
        self._times: list[Column] = []
        """Those of the blocks whose numbers are multiples of the stride."""
        self.last_ns = 0

    def add(self, events: Events) -> None:
        chosen = self._chosen[events.stack]
        chosen[np.searchsorted(events.time_ns, self._until, side="right") :] = False
        in_heap = (events.kind <= EventKind.FREE) & (events.address > 0)
        for mapping in np.flatnonzero(self._is_mapping).tolist():
            in_heap &= events.object != mapping
        makes, before = (events.kind == EventKind.ALLOC) & chosen & in_heap, self._lifetimes.count
        made, rows = makes.astype(np.int64), np.flatnonzero(makes)
        made[0] += before
        np.cumsum(made, out=made)
        size, stack = _narrowed(np.maximum(events.bytes[rows], 0)), _narrowed(events.stack[rows])
        self._blocks.append(_Blocks(slice(before, before + len(rows)), size, stack))
        self._times.append(events.time_ns[rows[-before % self._stride :: self._stride]])
        self.last_ns = int(events.time_ns[-1])

        others = np.flatnonzero(~in_heap)
        space = self._spaces(events, others, made)
        kept = in_heap if len(others) else slice(None)
        self._lifetimes.add(space[kept], events.address[kept], makes[kept], made[kept])
        self._add_mappings(events.take(others), space[others], chosen[others])

    def _spaces(self, events: Events, others: Column, made: Column) -> Column:
        """Each event's address space. Notes where one ends."""
        is_alone = len(self._space) == 1
        job = np.zeros(len(events), np.int8) if is_alone else self._job[events.stack]
        space: Column = np.full(len(events), self._space[0]) if is_alone else self._space[job]
        for row in others[events.kind[others] == EventKind.EXEC].tolist():
            self._space[job[row]] = len(self._space) + len(self._execs)
            space[row:][job[row:] == job[row]] = self._space[job[row]]
            self._execs.append((int(job[row]), int(made[row])))
        lived = np.searchsorted(events.time_ns, self._end_ns, side="right")
        self._gone = np.where(lived > 0, made[lived - 1], self._gone)
        turns = np.append(np.flatnonzero(job[1:] != job[:-1]), len(job) - 1)
        np.maximum.at(self._gone, job[turns], made[turns])
        return space

    def _add_mappings(self, events: Events, space: Column, chosen: Mask) -> None:
        rows = self._is_mapping[events.object] & (events.bytes > 0) & (events.address > 0)
        stack = np.where((events.kind == EventKind.ALLOC) & chosen, events.stack, NONE)
        for change in zip(*(each[rows].tolist() for each in (space, events.address, events.bytes, stack)), strict=True):
            self._mappings.change(*change)

    def figures(self) -> tuple[Figures, NDArray[np.int32]]:
        """Also returns, for each block, how many blocks had been made when it was gone."""
        ends = self._lifetimes.ends()
        sums = {metric.name: np.zeros(len(self._job), np.int64) for metric in HEAP_METRICS}
        execs = np.array([*sorted(job << 32 | made for job, made in self._execs), NEVER])
        for blocks in self._blocks:
            size, stack, end = blocks.size.astype(np.int64), blocks.stack.astype(np.int64), ends[blocks.numbers]
            left = np.flatnonzero(end == FOREVER)
            job = self._job[stack[left]]
            following = execs[np.searchsorted(execs, job << 32 | blocks.numbers.start + left, side="right")]
            is_replaced = following >> 32 == job
            end[left] = np.where(is_replaced, following & FOREVER, self._gone[job])
            unfreed = left[~is_replaced]
            np.add.at(sums["allocations"], stack, 1)
            np.add.at(sums["bytes"], stack, size)
            np.subtract.at(sums["frees"], stack[left], 1)
            np.add.at(sums["unfreed_blocks"], stack[unfreed], 1)
            np.add.at(sums["unfreed_bytes"], stack[unfreed], size[unfreed])
        sums["frees"] += sums["allocations"]
        peak = self._peak(ends, sum(sums["bytes"].tolist()))
        for blocks in self._blocks:
            held = np.flatnonzero(ends[: peak + 1][blocks.numbers] > peak)
            np.add.at(sums["peak_bytes"], blocks.stack[held], blocks.size[held].astype(np.int64))
        sums |= {"mapped_bytes": self._mappings.mapped, "still_mapped_bytes": self._mappings.left(self._space)}
        return sums, ends

    def growth(self, ends: NDArray[np.int32], until_ns: int) -> Growth:
        """A point has what was live just after the last allocation before it."""
        time_ns = np.unique(np.linspace(0, until_ns, _POINTS).astype(np.int64))
        newest = (np.searchsorted(joined(self._times), time_ns, side="right") - 1) * self._stride
        parts = []
        for blocks in self._blocks:
            first = np.searchsorted(newest, np.arange(blocks.numbers.start, blocks.numbers.stop))
            gone = np.searchsorted(newest, ends[blocks.numbers])
            for point, sign in ((first, 1), (gone, -1)):
                seen = (first < gone) & (point < len(time_ns))
                parts.append((point[seen], blocks.stack[seen], sign * blocks.size[seen].astype(np.int64)))
        columns = (joined(part[at].astype(np.int64) for part in parts) for at in range(3))
        return Growth(time_ns, *columns).regrouped(np.arange(len(self._job)))

    def _peak(self, ends: NDArray[np.int32], all_bytes: int) -> int:
        """The block with which the heap was first at its largest."""
        change: NDArray[Any] = np.zeros(len(ends) + 1, np.int32 if 0 <= all_bytes < 2**31 else np.int64)
        for blocks in self._blocks:
            size = blocks.size.astype(change.dtype)
            change[blocks.numbers] += size
            np.subtract.at(change, ends[blocks.numbers].astype(np.int64), size)
        return int(np.cumsum(change, dtype=change.dtype, out=change).argmax())
