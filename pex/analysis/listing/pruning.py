"""Prunes a big tree to a number of lines: keeps the heavy rows, and folds chains and small siblings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pex.model.columns import NONE, Column, Mask
from pex.model.forest import nearest, of_parent, parents_within

_LARGE = 0.05
"""No row of a chain keeps or hides this share of any figure's whole, however few lines there are."""
ROUNDING = 0.005
"""The share of a line's figure that the lines below it may leave unaccounted for, as three digits would hide it."""


@dataclass(frozen=True)
class PrunedTree:
    rows: Column
    """The rows that are heavy enough, parents first."""
    parent: Column
    """Each row's parent, as a position in `rows`."""
    chain: Column
    """For a row hidden in a chain, the position of the first such row, whose line stands for them all. Else NONE."""
    remainders: Column
    """The positions whose line has one below it for the children left out. NONE stands for the smaller roots."""

    def __len__(self) -> int:
        """The number of lines."""
        has_line = (self.chain == NONE) | (self.chain == np.arange(len(self.rows)))
        return int(has_line.sum()) + len(self.remainders)


class Pruner:
    def __init__(
        self,
        parent: Column,
        weight: Column,
        figures: Sequence[Column],
        *,
        floor: float,
        present: Mask,
        candidates: Mask,
        landmarks: Mask,
    ) -> None:
        """No row weighs more than its parent. Of the rows `present`, `candidates` that reach `floor` may get lines.

        The lines account for each of the cumulative `figures`.
        """
        rows = np.flatnonzero(candidates & (weight >= floor))
        self._floor = floor
        self._rows = rows[np.argsort(-weight[rows], kind="stable")]
        self._parent = parents_within(parent, self._rows)
        self._weight = weight[self._rows]
        self._landmarks = landmarks[self._rows]
        # Tallies over children are shifted by one, so that entry 0 is for the roots.
        family = np.append(0, self._rows + 1)
        self._figures = [
            (each[self._rows], np.bincount(parent[present] + 1, each[present], len(parent) + 1)[family])
            for each in figures
        ]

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
        children = np.bincount(parent + 1, minlength=count + 1)
        shown = [np.bincount(parent + 1, figure[:count], count + 1) for figure, _ in self._figures]
        chain = np.full(count, NONE)
        if shortest_chain is not None:
            worth_a_line = max(1, self._floor, self._weight[count] if count < len(self._rows) else 0)
            kept = weight - np.bincount(parent + 1, weight, count + 1)[1:]
            passes_on = (children[1:] == 1) & (kept < worth_a_line) & ~self._landmarks[:count]
            for (figure, below), passed in zip(self._figures, shown, strict=True):
                passes_on &= figure[:count] - passed[1:] <= _LARGE * below[0]
            link = passes_on & of_parent(parent, passes_on)
            first = nearest(parent, ~link | ~of_parent(parent, link))
            length = np.bincount(first[link], minlength=count)
            chain = np.where(link & (length[first] >= shortest_chain), first, NONE)
        line = np.append(0, np.where(chain == NONE, np.arange(count), chain) + 1)
        remainders = np.zeros(count + 1, bool)
        for (figure, below), passed in zip(self._figures, shown, strict=True):
            hidden = np.bincount(line, below[: count + 1] - passed, count + 1)
            remainders |= hidden > ROUNDING * np.maximum(np.append(below[0], figure[:count]), ROUNDING * below[0])
        return PrunedTree(self._rows[:count], parent, chain, np.flatnonzero(remainders & (children > 0)) - 1)
