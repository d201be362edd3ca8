"""Completing the causes of waiting: the wait that is still open, and the run queue's time after wake-ups.

The kernel counts a thread's time on the run queue only as a total. What the agent could not place is shared among the
thread's task switches, and moved out of the causes that they were charged to.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pex.abi.area import ChunkKind
from pex.abi.causes import Cause
from pex.collectors.calls.area import Areas
from pex.model.columns import NONE, Column
from pex.process.untrusted import LARGEST_FIGURE
from pex.session.process_table import ProcessEntry

Numbers = NDArray[Any]

_NS_FOR_EACH_SWITCH = 1_000_000
"""In an open gap, a thread is taken to have been switched out once for so much CPU time."""
_ROUNDS = 6


class Causes(NamedTuple):
    """Of some nodes, with a row for each."""

    parts: Column
    switches: Column
    thread: Column
    open_rows: Column
    """The nodes that get their thread's open gap."""

    def switched(self) -> tuple[Column, Numbers, Numbers]:
        """The rows that have switches, with the times and the switches of their causes."""
        rows = np.flatnonzero(self.switches.any(axis=1) & (self.thread != NONE))
        return rows, np.maximum(self.parts[rows, : Cause.CAUSES], 0), np.maximum(self.switches[rows], 0)


class ThreadWaits:
    """`processes` and `open_gaps`, which has elapsed and wait ticks, have a row for each thread's record."""

    def __init__(self, areas: Areas, processes: Sequence[ProcessEntry], open_gaps: Column, ticks_per_ns: float) -> None:
        self._threads, self._job = areas.records, areas.areas_of(ChunkKind.THREADS)
        self._open_gaps, self._ticks_per_ns = open_gaps, ticks_per_ns
        own = np.zeros(len(self._threads) + 1, areas.wait_records.dtype)
        own["open_cause"] = Cause.CAUSES
        own[areas.rows(ChunkKind.THREADS, areas.wait_records["thread"])] = areas.wait_records
        self._own = own[:-1]
        self._seen_ns = np.array(list(map(_queued_ns, processes, self._threads["tid"].tolist())), np.float64)

    def complete(self, paths: Causes, folds: Causes, tallies: Causes, cumulative: Causes) -> None:
        """Changes their parts in place."""
        times, switches = self._open_waits()
        for each in (paths, folds, tallies, cumulative):
            rows = each.open_rows[each.thread[each.open_rows] != NONE]
            each.parts[rows, : Cause.CAUSES] += times[each.thread[rows]]
            each.switches[rows] += switches[each.thread[rows]]
        delay = self._delays(paths, folds, tallies)
        for each in (paths, folds, tallies, cumulative):
            rows, times, switches = each.switched()
            moved = np.minimum(times, switches * delay[each.thread[rows], None]).astype(np.int64)
            each.parts[rows, : Cause.CAUSES] -= moved
            each.parts[rows, Cause.CAUSE_RUNQUEUE] += moved.sum(axis=1)

    def _open_waits(self) -> tuple[Column, Column]:
        """For each thread, the times and the switches of its open gap."""
        elapsed, wait = self._open_gaps.T
        times, switches = (np.clip(self._own[n].astype(np.int64), 0, LARGEST_FIGURE) for n in ("causes", "switches"))
        times = (times * np.minimum(1, wait / np.maximum(times.sum(axis=1), 1))[:, None]).astype(np.int64)
        latest = np.arange(len(wait)), np.minimum(self._own["open_cause"], Cause.CAUSE_OTHER)
        times[latest] += wait - times.sum(axis=1)
        switches[latest] += 1 + ((elapsed - wait) / self._ticks_per_ns / _NS_FOR_EACH_SWITCH).astype(np.int64)
        return times, switches * (wait > 0)[:, None]

    def _unexplained(self) -> tuple[Numbers, Numbers]:
        """Each thread's ticks on the run queue that lie in other causes, and whether they are known."""
        own, mark = self._own, self._own["queue_mark_ns"]
        was_seen = (mark > 0) & (self._seen_ns >= mark)
        since_mark = np.maximum((self._seen_ns - mark) * self._ticks_per_ns - own["queue_explained"], 0) * was_seen
        return np.maximum(own["queue_rest"], 0) + since_mark, was_seen | (own["has_queue_time"] > 0)

    def _delays(self, paths: Causes, folds: Causes, tallies: Causes) -> Numbers:
        """For each thread, the delay for each switch that uses up its unexplained time. No cause goes below 0.

        A thread whose time is not known gets the mean of its job's other threads.
        """
        count, has_evicted = len(self._threads), self._threads["has_evicted"] > 0
        parts = []
        for each, stands in ((paths, np.ones(count, bool)), (folds, has_evicted), (tallies, ~has_evicted)):
            rows, times, switches = each.switched()
            parts.append((each.thread[rows], times, switches * stands[each.thread[rows], None]))
        thread, times, switches = map(np.concatenate, zip(*parts, strict=True))
        wanted, is_known = self._unexplained()
        delay = np.zeros(count)
        for _ in range(_ROUNDS):
            shares = switches * delay[thread, None]
            given, free = (
                np.bincount(thread, each.sum(axis=1), count)
                for each in (np.minimum(times, shares), switches * (shares < times))
            )
            delay += (wanted - given) / np.maximum(free, 1) * (free > 0)
        weight = np.bincount(thread, switches.sum(axis=1), count) * is_known
        of_job = np.bincount(self._job, given * is_known) / np.maximum(np.bincount(self._job, weight), 1)
        return np.where(is_known, delay, of_job[self._job])


def _queued_ns(process: ProcessEntry, tid: int) -> int:
    meter = process.observation.threads.get(tid) if process.observation else None
    return meter.queued_ns if meter else 0
