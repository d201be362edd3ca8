"""Call events as spans that always pair up, whatever was lost, suspended or never traced."""

import numpy as np

from pex.analysis.timeline.marks import DEEPEST, SYMBOL, Edge, Lane, Marks, Step, change, listed, marks
from pex.model.columns import NONE, Column, Mask
from pex.model.events.batch import Events
from pex.model.events.kinds import ENTRIES, EXITS, EventKind
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol, SymbolKind


class CallSpans:
    """Each event says what its thread's stack was. Where the last one left another, spans are made up to match."""

    def __init__(self, stacks: StackTable, symbols: list[Symbol], threads: int) -> None:
        self._stacks = stacks
        self._is_folded = np.array([*(symbol.kind is SymbolKind.FOLDED for symbol in symbols), False])
        is_fold = np.append(self._is_folded[stacks.location], False)
        self._is_vague = is_fold | np.append(is_fold[stacks.parent], False)
        self._row, self._height, self._time = np.full(threads, NONE), *np.zeros((2, threads), np.int64)

    def add(self, events: Events) -> Marks:
        """In order for each thread. Lost events end all spans, as nothing is known of the time after them."""
        stacks = self._stacks
        counts = events.are(*ENTRIES, *EXITS) & (stacks["height"][events.stack] <= DEEPEST) | events.are(EventKind.LOST)
        event = np.flatnonzero(counts & (stacks.thread[events.stack] != NONE))
        event = event[np.argsort(stacks.thread[events.stack[event]], kind="stable")]
        stack, time = events.stack[event], events.time_ns[event]
        thread, height = stacks.thread[stack], stacks["height"][stack]
        enters, leaves = (events.are(*kinds)[event] & (height > 0) for kinds in (ENTRIES, EXITS))
        is_call = enters | leaves
        row, next_row = (np.where(inside, stack, stacks.parent[stack]) for inside in (leaves, enters))
        height, next_height = (np.where(is_call, height - outside, 0) for outside in (enters, leaves))
        is_first = np.diff(thread, prepend=NONE) != 0
        last_row, last_height, last_time = (
            _previous(column, thread, is_first, kept)
            for column, kept in ((next_row, self._row), (next_height, self._height), (time, self._time))
        )
        agrees = (row == last_row) | (height == 0) | self._is_vague[row] | self._is_vague[last_row]
        gaps = np.flatnonzero((height != last_height) | ~agrees)

        made: list[Step] = []
        positions: list[int] = []
        for at in gaps.tolist():
            old, new = self._symbols(last_row[at], last_height[at]), self._symbols(row[at], height[at])
            made += change(thread[at], old, last_time[at], new, time[at])
            positions += [at] * (len(made) - len(positions))
        own = marks(time, np.where(enters, Edge.BEGIN, Edge.END), thread, Lane.STACK, NONE, event)
        own[SYMBOL] = np.where(enters, stacks.location[stack], NONE)
        if not made:
            return own if is_call.all() else own[:, is_call]
        return np.insert(own, positions, listed(made), axis=1)[:, np.insert(is_call, positions, True)]

    def finish(self, end_ns: Column) -> Marks:
        """A thread that was still inside a procedure stays there until its `end_ns`."""
        stacks, made = self._stacks, []
        inside = set(stacks.thread[(stacks["is_last"] > 0) & (stacks["height"] > 0)].tolist())
        for thread in np.flatnonzero(self._height).tolist():
            time = max(self._time[thread], end_ns[thread] if thread in inside else 0)
            made += [(time, Edge.END.value, thread, NONE)] * self._height[thread]
        return listed(made)

    def _symbols(self, row: int, height: int) -> list[int]:
        """As many as the height: a folded frame is repeated for each that it stands for."""
        symbols: list[int] = self._stacks.location[self._stacks.path(row)].tolist() if height else []
        if len(symbols) < height:
            at = int(self._is_folded[symbols].argmax()) if symbols else 0
            symbols[at:at] = (symbols[at : at + 1] or [NONE]) * (height - len(symbols))
        return symbols[:height]


def _previous(column: Column, thread: Column, is_first: Mask, kept: Column) -> Column:
    """For each event, the value of its thread's one before. `kept` carries each thread's last to the next batch."""
    earlier, is_last = np.roll(column, 1), np.roll(is_first, -1)
    earlier[is_first] = kept[thread[is_first]]
    kept[thread[is_last]] = column[is_last]
    return earlier
