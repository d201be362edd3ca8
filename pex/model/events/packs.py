"""Events as they are kept, in memory and on disk: some thousands to a pack, each figure in as few bytes as it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.model.columns import NONE, Column, empty_column
from pex.model.events.batch import Events

FIGURES = ("time_ns", "stack", "duration_ns", "bytes", "address", "object", "value")
"""In `Pack.sizes` each has two bits, from the lowest: 0 for none, or which of `Pack.numbers` has it, from 1."""
WIDTHS = (">u2", ">u4", ">u8")
ROOM = 32_000
"""The most bytes of a pack's arrays, so that it fits one record."""
_FIXED_BYTES = 3
_BYTES_OF_SIZE = np.array([0, *(np.dtype(width).itemsize for width in WIDTHS)], np.uint8)


@dataclass(frozen=True)
class Pack:
    time_ns: int
    """The time of the pack's first event. Each event has the time since the one before, with none for 0."""
    kinds: NDArray[Any]
    sizes: NDArray[Any]
    numbers: tuple[NDArray[Any], ...]
    """One array for each of WIDTHS. In each, all of one figure come before the next figure's."""

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def counts(self) -> NDArray[np.uint16]:
        """How many events it has of each of 256 kinds."""
        return np.bincount(self.kinds, minlength=256).astype(np.uint16)


def unpacked(packs: Sequence[Pack]) -> Events:
    """Raises ValueError if the numbers are not those that the sizes call for."""
    if not packs:
        return Events.of(0)
    sizes = np.concatenate([pack.sizes for pack in packs], dtype=np.uint16)
    bounds = np.cumsum([0, *map(len, packs)])
    present, used = int(np.bitwise_or.reduce(sizes)), np.zeros((len(WIDTHS), len(packs)), np.int64)
    columns: dict[str, Column] = {}
    for figure, name in enumerate(FIGURES):
        columns[name] = column = np.empty(len(sizes), np.int64)
        shift = 2 * figure
        possible, size = (present >> shift) & 3, sizes & (3 << shift)
        if not (possible and size.min()):
            column.fill(NONE if figure else 0)
        for index in range(len(WIDTHS)):
            if (index + 1) & possible == index + 1:
                numbers = [pack.numbers[index] for pack in packs]
                used[index] = _spread(numbers, used[index], size == (index + 1) << shift, bounds, column)
    times = np.cumsum(columns["time_ns"], out=columns["time_ns"])
    for pack, start, end in reversed(list(zip(packs, bounds[:-1].tolist(), bounds[1:].tolist(), strict=True))):
        times[start:end] += pack.time_ns - (times[start - 1] if start else 0)
    return Events(kind=np.concatenate([pack.kinds for pack in packs]).astype(np.int64), **columns)


def _spread(
    numbers: list[NDArray[Any]], used: Column, has_it: NDArray[np.bool_], bounds: Column, out: Column
) -> Column:
    """Puts each pack's next numbers in its rows that have one. Returns how many of each pack's are now used."""
    if not (count := np.count_nonzero(has_it)):
        return used
    is_dense = count > len(has_it) * 0.95  # A mask is quicker than rows only where it has long runs.
    rows = np.flatnonzero(~has_it if is_dense else has_it)
    before = bounds - np.searchsorted(rows, bounds) if is_dense else np.searchsorted(rows, bounds)
    ends: Column = used + before[1:] - before[:-1]
    parts = [each[start:end] for each, start, end in zip(numbers, used.tolist(), ends.tolist(), strict=True)]
    if sum(map(len, parts)) != count:
        raise ValueError("figures are missing")
    if count == len(has_it):
        np.concatenate(parts, out=out, casting="unsafe")
    else:
        out[has_it if is_dense else rows] = np.concatenate(parts, dtype=np.int64, casting="unsafe")
    return ends


def packed(events: Events) -> Iterator[Pack]:
    figures = [getattr(events, name) for name in FIGURES]
    gaps = np.diff(events.time_ns, prepend=events.time_ns[:1])
    figures[0] = np.where(gaps > 0, gaps, NONE)
    sizes = {figure: _sizes(column) for figure, column in enumerate(figures) if column.max(initial=NONE) != NONE}
    lengths = sum((_BYTES_OF_SIZE[size] for size in sizes.values()), np.full(len(events), _FIXED_BYTES, np.uint8))
    ends = np.cumsum(lengths, dtype=np.int64)
    start = 0
    while start < len(events):
        rows = slice(start, int(np.searchsorted(ends, (ends[start - 1] if start else 0) + ROOM, side="right")))
        if 0 in sizes:
            sizes[0][start] = 0
        codes = np.zeros(rows.stop - start, np.uint16)
        for figure, size in sizes.items():
            codes |= size[rows].astype(np.uint16) << 2 * figure
        numbers = []
        for index, width in enumerate(WIDTHS, 1):
            parts = [figures[figure][rows][size[rows] == index] for figure, size in sizes.items()]
            numbers.append(np.concatenate([empty_column(), *parts]).astype(width))
        yield Pack(int(events.time_ns[start]), events.kind[rows].astype(np.uint8), codes, tuple(numbers))
        start = rows.stop


def _sizes(column: Column) -> NDArray[np.uint8]:
    return np.asarray((column >= 0).view(np.uint8) + (column > 0xFFFF) + (column > 0xFFFF_FFFF), np.uint8)
