"""Giving each exit from a call the time since its entry."""

import numpy as np

from pex.collectors.events.decode import RawEvents
from pex.model.columns import NONE, Column, empty_column
from pex.model.events.kinds import ENTRIES, EXITS, EventKind


class Durations:
    """A stack stands for one thread at one depth, so its entries and exits take turns."""

    def __init__(self) -> None:
        self._entered = empty_column()
        """By stack: when the call that is open began."""

    def add_to(self, events: RawEvents, threads: Column) -> None:
        """Takes every stretch of events in order. `threads` has each stack's thread."""
        self._entered = np.append(self._entered, np.full(len(threads) - len(self._entered), NONE))
        rows = np.flatnonzero(events.are(*ENTRIES, *EXITS))
        if len(rows):
            narrowest = np.min_scalar_type(len(threads))  # Up to 16 bits, numpy sorts by radix.
            rows = rows[np.argsort(events.stack[rows].astype(narrowest), kind="stable")]
            stack, time, is_entry = events.stack[rows], events.tick[rows], events.are(*ENTRIES)[rows]
            is_first = np.append(True, stack[1:] != stack[:-1])
            opened = np.where(is_entry, time, NONE)
            entered = np.append(NONE, opened[:-1])
            entered[is_first] = self._entered[stack[is_first]]
            is_last = np.append(is_first[1:], True)
            self._entered[stack[is_last]] = opened[is_last]
            is_paired = ~is_entry & (entered != NONE) & ~events.is_unpaired[rows]
            events.ticks_taken[rows] = np.where(is_paired, time - entered, NONE)
        if len(losses := np.flatnonzero(events.kind == EventKind.LOST)):
            self._forget_across(events, losses.tolist(), threads)

    def _forget_across(self, events: RawEvents, losses: list[int], threads: Column) -> None:
        """What was lost may have ended one call and begun another like it."""
        exits = np.flatnonzero(events.are(*EXITS) & (events.ticks_taken >= 0))
        ended, thread = events.tick[exits], threads[events.stack[exits]]
        for loss in losses:
            own, time = threads[events.stack[loss]], events.tick[loss]
            spans = (thread == own) & (ended > time) & (ended - events.ticks_taken[exits] < time)
            events.ticks_taken[exits[spans]] = NONE
            self._entered[(threads == own) & (self._entered < time)] = NONE
