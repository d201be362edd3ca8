"""Whole-tree arithmetic on a column of parents, in a number of passes that grows with the logarithm of the depth."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from pex.model.columns import NONE, Column, Mask, empty_column

_ROWS_IN_CACHE = 8192


def along_paths(parent: Column, values: Column) -> Column:
    """Each row's value plus those of all the rows above it, found by pointer doubling.

    Where parents come first, a block of rows is done at a time: a path that leaves the block is then done in one step.
    """
    result, above = values.copy(), parent.copy()
    step = _ROWS_IN_CACHE if (parent < np.arange(len(parent))).all() else len(parent)
    for start in range(0, len(parent), step or 1):
        rows = np.flatnonzero(above[start : start + step] != NONE) + start
        while len(rows):
            targets = above[rows]
            result[rows] += result[targets]
            above[rows] = further = above[targets]
            rows = rows[further != NONE]
    return result


def depths(parent: Column) -> Column:
    return along_paths(parent, (parent != NONE).astype(np.int64))


def rows_by_depth(parent: Column, depth: Column | None = None) -> Iterator[Column]:
    """The rows at depth 0, then those at depth 1, and so on. A caller that knows the depths may give them."""
    if len(parent):
        depth = depths(parent) if depth is None else depth
        narrow = depth.astype(np.min_scalar_type(depth.max()))  # numpy sorts small integers by radix.
        yield from np.split(np.argsort(narrow, kind="stable"), np.cumsum(np.bincount(depth))[:-1])


def path_ids(parent: Column, label: Column) -> tuple[Column, Column, Column]:
    """Numbers the distinct paths of labels, which must be less than the number of rows.

    Returns each row's number, each number's first row, and each number's parent. The numbers are breadth-first.
    """
    target = np.full(len(parent) + 1, NONE)  # The spare last entry is what a root's parent, NONE, looks up.
    firsts, count = [empty_column()], 0
    for rows in rows_by_depth(parent):
        key = target[parent[rows]] * len(target) + label[rows]
        order = key.argsort()  # This is several times as quick as the stable sort of np.unique.
        key, rows = key[order], rows[order]
        is_new = np.append(True, key[1:] != key[:-1])
        target[rows] = count - 1 + is_new.cumsum()
        firsts.append(np.minimum.reduceat(rows, np.flatnonzero(is_new)))
        count += len(firsts[-1])
    kept = np.concatenate(firsts)
    return target[:-1], kept, target[parent[kept]]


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
    is_final = np.append(wanted, True)
    rows = np.flatnonzero(~is_final[found])
    while len(rows):
        found[rows] = found[found[rows]]
        rows = rows[~is_final[found[rows]]]
    return found[:-1]


def nearest_above(parent: Column, wanted: Mask) -> Column:
    """For each row, its closest wanted ancestor, or NONE."""
    return np.append(nearest(parent, wanted), NONE)[parent]


def of_parent(parent: Column, flags: Mask) -> Mask:
    """Whether each row's parent is flagged. False for a root."""
    return np.append(flags, False)[parent]


def parents_within(parent: Column, rows: Column) -> Column:
    """The parents of `rows`, as positions in `rows`. A row whose parent is left out becomes a root."""
    position = np.full(len(parent) + 1, NONE)
    position[rows] = np.arange(len(rows))
    return position[parent[rows]]


class Levels:
    """The levels of a forest whose rows are breadth-first, so that the column of parents never falls."""

    def __init__(self, parent: Column) -> None:
        self._parent, bounds = parent, [int(parent.searchsorted(0))]
        while bounds[-1] < len(parent):
            bounds.append(int(parent.searchsorted(bounds[-1])))
        self._below_roots = list(starmap(slice, pairwise(bounds)))

    def subtree_sums(self, values: Column) -> Column:
        sums = values.copy()
        for level in reversed(self._below_roots) if values.any() else ():
            np.add.at(sums, self._parent[level], sums[level].copy())
        return sums

    def cut(self, kept: Mask) -> Column:
        """For each row, the position among those kept of itself or its closest such ancestor. All roots are kept."""
        position = np.cumsum(kept) - 1
        for level in self._below_roots:
            position[level] = np.where(kept[level], position[level], position[self._parent[level]])
        return position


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
