"""The unit of a timeline: a span begins or ends, or something happens."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.model.columns import NONE, Column

Marks = NDArray[np.int64]
"""A row for each of the columns below, and a column for each mark."""
TIME, EDGE, THREAD, LANE, SYMBOL, EVENT = range(6)
"""SYMBOL is what a span of the stack begins with. EVENT is the row of the batch that says more. Either may be NONE."""
Step = tuple[int, int, int, int]
"""One mark on the stack's lane: its time, edge, thread and symbol."""
DEEPEST = 500
"""Frames further down make no spans. Perfetto drops those below 512, and then gives their ends to the outer ones."""


class Edge(IntEnum):
    BEGIN = 1
    END = 2
    INSTANT = 3


class Lane(IntEnum):
    """A thread's tracks. Within each, spans nest."""

    STACK = 0
    EVENTS = 1
    SWITCHES = 2


def marks(time: Column, edge: Any, thread: Any, lane: Any, symbol: Any = NONE, event: Any = NONE) -> Marks:
    """Any column but the first may be one value for all."""
    return np.array(np.broadcast_arrays(time, edge, thread, lane, symbol, event), np.int64)


def listed(rows: Sequence[Step]) -> Marks:
    time, edge, thread, symbol = np.array(rows, np.int64).reshape(-1, 4).T
    return marks(time, edge, thread, Lane.STACK, symbol)


def change(thread: int, old: Sequence[int], left_ns: int, new: Sequence[int], entered_ns: int) -> Iterator[Step]:
    """The way from one stack of symbols to another. Their common outer frames go on."""
    shared = next(
        (depth for depth, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    yield from [(left_ns, Edge.END, thread, NONE)] * (len(old) - shared)
    yield from ((entered_ns, Edge.BEGIN, thread, symbol) for symbol in new[shared:])
