"""Prunes a big tree to a number of lines: keeps the heavy rows, and folds chains and small siblings."""

from dataclasses import dataclass

import numpy as np

from pex.model.columns import NONE, Column, Mask
from pex.model.forest import nearest, of_parent, parents_within

_LARGE = 0.1
"""The share of the whole that never goes unmentioned at a fork, however few lines there are."""


@dataclass(frozen=True)
class PrunedTree:
    rows: Column
    """The rows that are heavy enough, parents first."""
    parent: Column
    """Each row's parent, as a position in `rows`."""
    chain: Column
    """For a row hidden in a chain, the position of the first such row, whose line stands for them all. Else NONE."""
    remainders: Column
    """The positions whose smaller children add up to enough for a line. NONE stands for the smaller roots."""

    def __len__(self) -> int:
        """The number of lines."""
        has_line = (self.chain == NONE) | (self.chain == np.arange(len(self.rows)))
        return int(has_line.sum()) + len(self.remainders)


class Pruner:
    def __init__(
        self, parent: Column, weight: Column, *, floor: float, present: Mask, candidates: Mask, landmarks: Mask
    ) -> None:
        """No row weighs more than its parent. Of the rows `present`, `candidates` that reach `floor` may get lines."""
        rows = np.flatnonzero(candidates & (weight >= floor))
        self._floor = floor
        self._rows = rows[np.argsort(-weight[rows], kind="stable")]
        self._parent = parents_within(parent, self._rows)
        self._weight = weight[self._rows]
        self._landmarks = landmarks[self._rows]
        # Tallies over children are shifted by one, so that entry 0 is for the roots.
        family = np.append(0, self._rows + 1)
        self._children = np.bincount(parent[present] + 1, minlength=len(parent) + 1)[family]
        self._below = np.bincount(parent[present] + 1, weight[present], len(parent) + 1)[family]

    def everything(self, shortest_chain: int | None = None) -> PrunedTree:
        return self._heaviest(len(self._rows), shortest_chain)

    def fitted(self, lines: int) -> PrunedTree:
        """As many rows as fit. Chains are folded only if the room is needed."""
        if len(self._rows) <= lines and len(whole := self.everything()) <= lines:
            return whole
        fits, too_many = min(1, len(self._rows)), len(self._rows) + 1
        while too_many - fits > 1:
            middle = (fits + too_many) // 2
            if len(self._heaviest(middle, 2)) <= lines:
                fits = middle
            else:
                too_many = middle
        return self._heaviest(fits, 2)

    def _heaviest(self, count: int, shortest_chain: int | None) -> PrunedTree:
        parent, weight = self._parent[:count], self._weight[:count]
        next_best = min(self._weight[count], _LARGE * self._below[0]) if count < len(self._rows) else 0
        worth_a_line = max(1, self._floor, next_best)
        children = np.bincount(parent + 1, minlength=count + 1)
        below = np.bincount(parent + 1, weight, count + 1)
        hidden = self._children[: count + 1] > children
        remainders = hidden & (children > 0) & (self._below[: count + 1] - below >= worth_a_line)
        chain = np.full(count, NONE)
        if shortest_chain is not None:
            passes_on = (children[1:] == 1) & (weight - below[1:] < worth_a_line) & ~self._landmarks[:count]
            link = passes_on & of_parent(parent, passes_on)
            first = nearest(parent, ~link | ~of_parent(parent, link))
            length = np.bincount(first[link], minlength=count)
            chain = np.where(link & (length[first] >= shortest_chain), first, NONE)
        return PrunedTree(self._rows[:count], parent, chain, np.flatnonzero(remainders) - 1)
