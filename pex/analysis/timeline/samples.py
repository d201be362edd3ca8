"""A job profile's timeline: a frame lasts from the first sample that has it to the first that does not."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from pex.analysis.samples.locations import symbols_of
from pex.analysis.timeline.marks import DEEPEST, Marks, Step, change, listed
from pex.model.collection import Collection
from pex.model.columns import NONE, Mask
from pex.model.progress import tracked
from pex.model.samples.profile import AWAITING, Profile

_BATCH = 4096
_LATE_NS = 20_000_000
"""A sample that comes this much later than it was due follows a time in which the thread was not sampled."""


def on_one_thread(collection: Collection, profile: Profile) -> Mask:
    """For each timed sample. Those of merged threads overlap, and make no timeline."""
    is_single = np.array([*(thread.tid is not None for thread in collection.threads), False])
    return is_single[profile.stacks.thread[profile.timed_samples.stack]]


def sample_marks(collection: Collection, profile: Profile) -> Iterator[Marks]:
    """A sample of waiting has one more symbol on top of its stack: the number after the collection's last."""
    stacks, timed, waiting = profile.stacks, profile.timed_samples, len(collection.symbols)
    symbols, parents = symbols_of(profile)[stacks.location].tolist(), stacks.parent.tolist()

    @lru_cache(maxsize=_BATCH)
    def path(row: int, waits: int) -> list[int]:
        inner_first = [waiting] * waits
        while row != NONE:
            inner_first.append(symbols[row])
            row = parents[row]
        return inner_first[::-1][:DEEPEST]

    last: dict[int, tuple[list[int], int]] = {}  # By thread: its stack, and when its next sample is due.
    columns = np.stack([timed.time_ns, stacks.thread[timed.stack], timed.stack, timed.count, timed.waiting > 0])
    rows = columns.T[on_one_thread(collection, profile) & (timed.waiting != AWAITING)]
    for start in tracked(range(0, len(rows), _BATCH), "Exporting"):
        made: list[Step] = []
        for time, thread, row, count, waits in rows[start : start + _BATCH].tolist():
            old, due = last.get(thread, ([], time))
            if time > due + profile.interval_ns + _LATE_NS:
                made += change(thread, old, due, [], due)
                old = []
            last[thread] = path(row, waits), time + count * profile.interval_ns
            made += change(thread, old, time, last[thread][0], time)
        yield listed(made)
    yield listed([mark for thread, (old, due) in last.items() for mark in change(thread, old, due, [], due)])
