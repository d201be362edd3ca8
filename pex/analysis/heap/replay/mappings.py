"""Memory from `mmap`, of which any part may be given back or mapped over."""

from bisect import bisect_left
from collections import defaultdict

import numpy as np

from pex.model.columns import NONE, Column

FUNCTIONS = ("mmap", "munmap", "mremap")
_PAGE = 4096


class Mappings:
    def __init__(self, stacks: int) -> None:
        self.mapped = np.zeros(stacks, np.int64)
        """Bytes by stack."""
        self._ranges = defaultdict[int, list[tuple[int, int, int]]](list)
        """For each address space, in order: start, end and stack."""

    def change(self, space: int, start: int, size: int, stack: int) -> None:
        """Unmaps whole pages, and then maps the bytes for `stack` unless that is NONE."""
        ranges, end = self._ranges[space], start + -(-size // _PAGE) * _PAGE
        first, last = bisect_left(ranges, (start,)), bisect_left(ranges, (end,))
        if first and ranges[first - 1][1] > start:
            first -= 1
        touched = ranges[first:last]
        before = [(low, start, owner) for low, _, owner in touched[:1] if low < start]
        after = [(end, high, owner) for _, high, owner in touched[-1:] if high > end]
        ranges[first:last] = before + [(start, start + size, stack)] * (stack != NONE) + after
        if stack != NONE:
            self.mapped[stack] += size

    def left(self, spaces: Column) -> Column:
        """By stack, the bytes that are still mapped in these address spaces."""
        left = np.zeros_like(self.mapped)
        for space in spaces.tolist():
            for start, end, stack in self._ranges.get(space, ()):
                left[stack] += end - start
        return left
