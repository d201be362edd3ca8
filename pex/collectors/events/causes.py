"""Giving each of the kernel's events the stack that caused it, and dropping those that were not asked for."""

from collections.abc import Mapping

import numpy as np

from pex.abi.pool import MetaKind
from pex.collectors.events.decode import RawEvents
from pex.collectors.events.stacks import StackMaker
from pex.definition.model import Definition
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.events.kinds import EventKind
from pex.session.timeline import Timeline


class Causes:
    """A mark of the agent's gives a stack to a stretch of its thread's time. After the thread's last hook it is where
    it stayed. Anywhere else the stack is not known: the hooks were not in, or the mark was lost."""

    def __init__(
        self,
        collection: Collection,
        definition: Definition,
        timeline: Timeline,
        stacks: StackMaker,
        objects: Mapping[str, int],
    ) -> None:
        self._collection, self._stacks, self._objects = collection, stacks, objects
        self._switches = np.array(timeline.switches, np.int64)
        self._needs_frame = bool(definition.programs or definition.trigger)
        self.marks = RawEvents.of(0)
        """Each thread's latest mark."""
        self.statuses: dict[int, int] = {}
        """By the stack of each process's exit, the status that it has been given."""

    def applied_to(self, events: RawEvents) -> RawEvents:
        """Takes every stretch of events in order. The result has no marks."""
        is_mark, threads = events.kind == MetaKind.META_MARK, np.array(self._stacks.threads, np.int64)
        rows = np.flatnonzero(events.is_from_kernel | (events.kind == EventKind.SWITCH))
        marks = RawEvents.joined([self.marks, events.take(is_mark)])
        self.marks = marks.take(len(marks) - 1 - np.unique(threads[marks.stack][::-1], return_index=True)[1])
        thread, time = threads[events.stack[rows]], events.tick[rows]
        stack = self._marked(marks, threads[marks.stack], thread, time)
        stack = np.where(stack == NONE, self._stayed(thread, time), stack)
        events.stack[rows] = np.where(stack == NONE, events.stack[rows], stack)
        self._add_statuses(events, rows[events.kind[rows] == EventKind.EXIT])

        is_wanted = np.searchsorted(self._switches, time, side="right") % 2 == 1
        if self._needs_frame:
            is_wanted &= np.array(self._stacks.heights, np.int64)[events.stack[rows]] > 0
        is_mark[rows[~is_wanted]] = True
        return events.take(~is_mark)

    @staticmethod
    def _marked(marks: RawEvents, owner: Column, thread: Column, time: Column) -> Column:
        if not len(marks):
            return np.full(len(time), NONE)
        order = np.lexsort((np.append(marks.tick, time), np.append(owner, thread)))
        positions = np.maximum.accumulate(np.where(order < len(marks), np.arange(len(order)), 0))
        latest = np.empty(len(order), np.int64)
        latest[order] = np.minimum(order[positions], len(marks) - 1)
        mark = latest[len(marks) :]
        since = time - marks.tick[mark]
        covers = (owner[mark] == thread) & (since >= 0) & (since <= marks.ticks_taken[mark])
        return np.where(covers, marks.stack[mark], NONE)

    def _stayed(self, thread: Column, time: Column) -> Column:
        distinct, index = np.unique(thread, return_inverse=True)
        stays = [self._stacks.stays.get(each, (0, NONE)) for each in distinct.tolist()]
        since, stack = np.array(stays, np.int64).reshape(-1, 2)[index].T
        return np.where(time >= since, stack, NONE)

    def _add_statuses(self, events: RawEvents, exits: Column) -> None:
        for row in exits[events.object[exits] == self._objects.get("process", NONE)].tolist():
            stack = int(events.stack[row])
            events.value[row] = self.statuses[stack] = self.status_at(stack)

    def status_at(self, stack: int) -> int:
        """The exit status of that stack's job, or NONE."""
        status = self._collection.jobs[self._collection.threads[self._stacks.threads[stack]].job].exit_status
        return NONE if status is None else status
