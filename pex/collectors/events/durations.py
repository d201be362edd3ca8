"""Giving each exit from a call the time since its entry."""

import numpy as np

from pex.collectors.events.decode import RawEvents
from pex.model.columns import NONE, Column, Mask, empty_column
from pex.model.events.kinds import ENTRIES, EXITS, EventKind
from pex.model.forest import nearest


class Durations:
    """A stack stands for one thread at one depth, so its entries and exits take turns.

    The yield of a coroutine or a greenlet and its next resume have the same `address`, which is taken away here.
    """

    def __init__(self) -> None:
        self._entered, self._called = empty_column(), empty_column()
        """By stack: when the frame that is on it was last entered, and when it was called."""
        self._paused: dict[tuple[int, int], int] = {}
        """By thread and address: when a suspended frame was called."""

    def add_to(self, events: RawEvents, threads: Column) -> None:
        """Takes every stretch of events in order. `threads` has each stack's thread."""
        more = np.full(len(threads) - len(self._entered), NONE)
        self._entered, self._called = np.append(self._entered, more), np.append(self._called, more)
        rows = np.flatnonzero(events.are(*ENTRIES, *EXITS))
        if len(rows):
            narrowest = np.min_scalar_type(len(threads))  # Up to 16 bits, numpy sorts by radix.
            rows = rows[np.argsort(events.stack[rows].astype(narrowest), kind="stable")]
            stack, time, is_entry = events.stack[rows], events.tick[rows], events.are(*ENTRIES)[rows]
            is_first = np.append(True, stack[1:] != stack[:-1])
            opened = np.where(is_entry, time, NONE)
            entered = np.append(NONE, opened[:-1])
            called = np.where(is_entry, time, entered)
            entered[is_first] = self._entered[stack[is_first]]
            called[is_first & ~is_entry] = self._called[stack[is_first & ~is_entry]]
            if (events.address[rows] != NONE).any():
                called = self._across_pauses(events, rows, called, ~is_entry & ~is_first & (entered != NONE), threads)
            is_last = np.append(is_first[1:], True)
            self._entered[stack[is_last]] = opened[is_last]
            self._called[stack[is_last]] = np.where(is_entry[is_last], called[is_last], NONE)
            began = np.where(events.kind[rows] == EventKind.YIELD, entered, called)
            is_paired = ~is_entry & (began != NONE) & ~events.is_unpaired[rows]
            events.ticks_taken[rows] = np.where(is_paired, time - began, NONE)
        if len(losses := np.flatnonzero(events.kind == EventKind.LOST)):
            self._forget_across(events, losses.tolist(), threads)

    def _across_pauses(self, events: RawEvents, rows: Column, called: Column, follows: Mask, threads: Column) -> Column:
        """For each of `rows`, when its frame was called. `follows` flags the exits whose entry is the row before."""
        earlier = np.where(follows, np.arange(len(rows)) - 1, NONE)
        pauses = np.flatnonzero(events.address[rows] != NONE)
        pauses = pauses[np.lexsort((rows[pauses], events.address[rows[pauses]], threads[events.stack[rows[pauses]]]))]
        keys = np.stack([threads[events.stack[rows[pauses]]], events.address[rows[pauses]]], axis=1)
        is_first = np.append(True, (keys[1:] != keys[:-1]).any(axis=1))
        is_last, yields = np.append(is_first[1:], True), events.kind[rows[pauses]] == EventKind.YIELD
        has_yield = ~yields & ~is_first & np.roll(yields, 1)
        earlier[pauses[has_yield]] = np.roll(pauses, 1)[has_yield]
        carried = np.array([self._paused.pop((thread, key), NONE) for thread, key in keys[is_first].tolist()])
        called[pauses[~yields]] = NONE
        called[pauses[is_first & ~yields]] = carried[~yields[is_first]]
        called = called[nearest(earlier, earlier == NONE)]
        left = is_last & yields
        self._paused.update(zip(map(tuple, keys[left].tolist()), called[pauses[left]].tolist(), strict=True))
        events.address[rows[pauses]] = NONE
        return called

    def _forget_across(self, events: RawEvents, losses: list[int], threads: Column) -> None:
        """What was lost may have ended one call and begun another like it."""
        exits = np.flatnonzero(events.are(*EXITS) & (events.ticks_taken >= 0))
        ended, thread = events.tick[exits], threads[events.stack[exits]]
        for loss in losses:
            own, time = threads[events.stack[loss]], events.tick[loss]
            spans = (thread == own) & (ended > time) & (ended - events.ticks_taken[exits] < time)
            events.ticks_taken[exits[spans]] = NONE
            for times in (self._entered, self._called):
                times[(threads == own) & (times < time)] = NONE
            self._paused = {key: called for key, called in self._paused.items() if key[0] != own or called >= time}
