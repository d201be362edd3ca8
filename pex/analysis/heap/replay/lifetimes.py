"""How long each block of the heap lived. Time is told in allocations: block N is the Nth that was made."""

import numpy as np
from numpy.typing import NDArray

from pex.analysis.events.sorting import Keys, mixed, runs
from pex.model.columns import Column, Mask

FOREVER = 2**31 - 1
_BUCKET_BITS = 6
_BUCKET_STARTS = np.arange(1, 1 << _BUCKET_BITS, dtype=np.uint64) << np.uint64(64 - _BUCKET_BITS)

Marks = NDArray[np.uint32]
"""For each event, twice the number of blocks before it, plus 1 if it makes one."""


class Lifetimes:
    """A block ends at the next event with its address, even an allocation: then its release was missed.

    Most end within their batch. The other events are set aside in buckets by address and matched at the end, so the
    cost does not depend on how many blocks are live.
    """

    def __init__(self, most: int) -> None:
        self.count = 0
        self._ends = np.empty(most, np.int32)
        self._buckets: list[list[tuple[Keys, Marks]]] = [[] for _ in range(1 << _BUCKET_BITS)]

    def add(self, space: Column, address: Column, makes: Mask, after: Column) -> None:
        """Events in order of time. Those that make no block release one. `after` counts the blocks made so far."""
        made = int(after[-1]) if len(after) else self.count
        self._ends[self.count : made] = FOREVER
        self.count = made
        marks = after.astype(np.uint32)
        marks += marks
        marks -= makes
        keys, marks = self._match(mixed(space, address), marks)
        cuts = np.searchsorted(keys, _BUCKET_STARTS).tolist()
        for bucket, start, stop in zip(self._buckets, [0, *cuts], [*cuts, len(keys)], strict=True):
            bucket.append((keys[start:stop], marks[start:stop]))

    def ends(self) -> NDArray[np.int32]:
        """For each block, how many had been made when it was released, or FOREVER."""
        while self._buckets:
            if parts := self._buckets.pop():
                keys, marks = zip(*parts, strict=True)
                self._match(np.concatenate(keys), np.concatenate(marks))
        return self._ends[: self.count]

    def _match(self, keys: Keys, marks: Marks) -> tuple[Keys, Marks]:
        """Returns each address's first event, and its last if that makes a block, in order of their keys.

        A first event whose block has ended here is returned as a mere release.
        """
        order, is_first = runs(keys)
        marks = marks.take(order)
        makes, is_last = (marks & 1).astype(bool), np.append(is_first[1:], is_first[:1])
        is_ended = makes & ~is_last
        ended, blocks = np.flatnonzero(is_ended), (marks >> 1).view(np.int32)
        self._ends[blocks.take(ended).astype(np.int64)] = blocks[1:].take(ended)
        kept = np.flatnonzero(is_first | (makes & is_last))
        return keys[order[kept]], marks[kept] - is_ended[kept]
