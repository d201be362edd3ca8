"""The call tree of a window of time, rebuilt from a trace's calls and returns."""

from dataclasses import replace

import numpy as np

from pex.analysis.query.window import Window
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, group_ids, joined_rows, sum_by
from pex.model.errors import PexError
from pex.model.events.batch import Events
from pex.model.events.kinds import ENTRIES, EXITS, EventKind
from pex.model.events.trace import Trace
from pex.model.forest import over_subtrees, path_ids
from pex.model.metrics import CALLS, CALLS_MADE, ELAPSED, UNFINISHED
from pex.model.stacks import StackTable

ONLY_ELAPSED = "Events tell when calls began and ended, so a window has no CPU, wait or I/O figures."


def calls_within(collection: Collection, window: Window) -> Collection:
    """The collection with only the calls that began in the window, and the elapsed time that lies in it."""
    trace = collection.trace
    if trace is None or not {EventKind.CALL, EventKind.RETURN} <= set(trace.kinds):
        raise PexError(
            f"--from and --to need the times of calls and returns, which {collection.name} did not trace. "
            f"Collect with `pex run CALLTRACE -- {collection.command or 'COMMAND'}`."
        )
    stacks, whole = trace.stacks, _whole_run(collection.tree, trace.stacks)
    gaps = _Gaps(trace, window, whole)
    for events in trace.batches(*ENTRIES, *EXITS, EventKind.LOST):
        gaps.add(events)
    gaps.finish(collection)
    if collection.lost:
        cost = np.full(len(stacks), (collection.overhead_removed_ns or 0) / (trace.event_count + collection.lost))
    else:  # What a path's gaps took beyond its time in the whole tree is the hooks' cost.
        cost = np.where(whole == NONE, 0, np.maximum(gaps.time - whole, 0)) / np.maximum(gaps.count, 1)
    elapsed = np.maximum(gaps.time_inside - np.round(cost * gaps.count_inside).astype(np.int64), 0)
    metrics = {
        CALLS.name: gaps.calls,
        CALLS_MADE.name: sum_by(stacks.parent, gaps.calls, len(stacks) + 1)[:-1],
        UNFINISHED.name: np.zeros_like(elapsed),
        ELAPSED.name: elapsed,
    }
    is_kept = (over_subtrees(stacks.parent, gaps.calls + gaps.time_inside) > 0) & (stacks.location != NONE)
    tree = replace(stacks, metrics=metrics, labels={}).take(np.flatnonzero(is_kept))
    return replace(collection, tree=tree, procedures=StackTable(), hierarchical=True)


def _whole_run(tree: StackTable, stacks: StackTable) -> Column:
    """For each of the trace's stacks, its path's own elapsed time in the tree, or NONE if that lacks the path."""
    thread, location = np.append(tree.thread, stacks.thread), np.append(tree.location, stacks.location)
    path, first, _ = path_ids(joined_rows([tree.parent, stacks.parent]), group_ids(thread + 1, location + 1)[0])
    elapsed = sum_by(path[: len(tree)], tree[ELAPSED.name], len(first))
    return np.where(first < len(tree), elapsed, NONE)[path[len(tree) :]]


class _Gaps:
    """Adds up, for each stack, the gaps between a thread's events in which it was the thread's stack."""

    def __init__(self, trace: Trace, window: Window, whole: Column) -> None:
        self._stacks, self._window, self._whole = trace.stacks, window, np.append(np.maximum(whole, 0), 0)
        self.calls, self.time, self.count, self.time_inside = np.zeros((4, len(whole)), np.int64)
        self.count_inside = np.zeros(len(whole))
        """A gap that the window cuts counts in part."""
        threads = int(trace.stacks.thread.max(initial=0)) + 1
        self._stack, self._since = np.full((2, threads), NONE)
        """By thread: its stack after its latest event, and that event's time."""

    def add(self, events: Events) -> None:
        stacks, window = self._stacks, self._window
        rows = np.flatnonzero(stacks.thread[events.stack] != NONE)
        events = events.take(rows[np.argsort(stacks.thread[events.stack[rows]], kind="stable")])
        stack, time, thread = events.stack, events.time_ns, stacks.thread[events.stack]
        enters, leaves = events.are(*ENTRIES), events.are(*EXITS)
        after = np.select([enters, leaves], [stack, stacks.parent[stack]], NONE)
        before, since = np.roll(after, 1), np.roll(time, 1)
        is_first = np.diff(thread, prepend=NONE) != 0
        before[is_first], since[is_first] = self._stack[thread[is_first]], self._since[thread[is_first]]
        is_last = np.roll(is_first, -1)
        self._stack[thread[is_last]], self._since[thread[is_last]] = after[is_last], time[is_last]

        # A thread that was joined as it ran was already in the stack that its first event shows.
        new = np.flatnonzero(since == NONE)
        before[new] = np.select([enters[new], leaves[new]], [stacks.parent[stack[new]], stack[new]], NONE)
        since[new] = np.maximum(time[new] - self._whole[before[new]], 0)
        self._charge(before, since, time)
        is_call = (events.kind == EventKind.CALL) & (time >= window.since_ns) & (time <= window.until_ns)
        self.calls += np.bincount(stack[is_call], minlength=len(self.calls))

    def finish(self, collection: Collection) -> None:
        """A thread that was still inside a procedure stayed there until its job died or collection stopped."""
        stacks = self._stacks
        last = np.flatnonzero((stacks["is_last"] > 0) & (stacks["height"] > 0))
        thread = stacks.thread[last]
        ends = np.array([collection.jobs[each.job].end_ns for each in collection.threads], np.int64)[thread]
        since = np.where(self._since[thread] == NONE, np.maximum(ends - self._whole[last], 0), self._since[thread])
        is_known = (self._since[thread] == NONE) & (not collection.lost) | (self._stack[thread] == last)
        self._charge(np.where(is_known, last, NONE), since, np.maximum(ends, since))

    def _charge(self, stack: Column, since: Column, until: Column) -> None:
        def by_stack(values: Column) -> Column:
            return sum_by(stack, values, len(self.time) + 1)[:-1]

        window, length = self._window, until - since
        inside = np.maximum(np.minimum(until, window.until_ns) - np.maximum(since, window.since_ns), 0)
        self.time += by_stack(length)
        self.count += by_stack(np.minimum(length, 1))
        self.time_inside += by_stack(inside)
        self.count_inside += np.bincount(stack + 1, inside / np.maximum(length, 1), len(self.time) + 1)[1:]
