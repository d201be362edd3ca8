"""Whole-tree arithmetic on a column of parents, in a number of passes that grows with the logarithm of the depth."""

from dataclasses import dataclass

import numpy as np

from pex.analysis.listing.rows import Mask
from pex.model.calls import NONE, Column, along_paths


def over_subtrees(parent: Column, values: Column, combine: np.ufunc = np.add) -> Column:
    """Each row's value combined with those of all the rows below it."""
    result, above = values.copy(), parent.copy()
    rows = np.flatnonzero(above != NONE)
    while len(rows):
        targets = above[rows]
        combine.at(result, targets, result[rows])
        above[rows] = further = above[targets]
        rows = rows[further != NONE]
    return result


def nearest(parent: Column, wanted: Mask) -> Column:
    """For each row, itself if it is wanted, else its closest wanted ancestor, else NONE."""
    found = np.append(np.where(wanted, np.arange(len(parent)), parent), NONE)
    settled = np.append(wanted, True)
    rows = np.flatnonzero(~settled[found])
    while len(rows):
        found[rows] = found[found[rows]]
        rows = rows[~settled[found[rows]]]
    return found[:-1]


def of_parent(parent: Column, flags: Mask) -> Mask:
    """Whether each row's parent is flagged. False for a root."""
    return np.append(flags, False)[parent]


def parents_within(parent: Column, rows: Column) -> Column:
    """The parents of `rows`, as positions in `rows`. A row whose parent is left out becomes a root."""
    position = np.full(len(parent) + 1, NONE)
    position[rows] = np.arange(len(rows))
    return position[parent[rows]]


@dataclass(frozen=True)
class Walk:
    """A depth-first walk. Each row's subtree takes up the steps from its `start` to just before its `end`."""

    order: Column
    start: Column
    end: Column

    @classmethod
    def of(cls, parent: Column, *sibling_keys: Column) -> "Walk":
        """Siblings are visited in ascending order of the keys, of which the first counts most."""
        count = len(parent)
        size = over_subtrees(parent, np.ones(count, np.int64))
        families = np.lexsort((*reversed(sibling_keys), parent))
        before = np.cumsum(size[families]) - size[families]
        eldest = np.diff(parent[families], prepend=NONE - 1) != 0
        offset = (parent != NONE).astype(np.int64)
        offset[families] += before - np.maximum.accumulate(np.where(eldest, before, 0))
        start = along_paths(parent, offset)
        order = np.empty(count, np.int64)
        order[start] = np.arange(count)
        return cls(order, start, start + size)

    def subtree_sums(self, values: Column) -> Column:
        running = np.zeros(len(values) + 1, np.int64)
        if values.any():
            np.cumsum(values[self.order], out=running[1:])
            return running[self.end] - running[self.start]
        return running[1:]

    def outermost(self, group: Column) -> Mask:
        """The rows that have no ancestor in their own group: those that a cumulative figure credits."""
        rows = self.order[np.argsort(group[self.order], kind="stable")]
        lane = group[rows] * (len(rows) + 1)
        covered = np.maximum.accumulate(lane + self.end[rows])
        result = np.ones(len(rows), bool)
        result[rows[1:]] = (lane + self.start[rows])[1:] >= covered[:-1]
        return result
