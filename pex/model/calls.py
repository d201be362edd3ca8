"""Call statistics in columns: a tree of call paths, and a flat table of procedures."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.int64]
Figures = dict[str, Column]
"""Columns by the names in `PROCEDURE_METRICS`. A metric that was not measured is absent."""

NONE = -1
"""In an index column: no parent, or no single thread."""


def empty_column() -> Column:
    return np.zeros(0, np.int64)


@dataclass
class Calls:
    """What the tree and the table share. All columns have the same length."""

    symbol: Column = field(default_factory=empty_column)
    """The index in `Collection.symbols`."""
    thread: Column = field(default_factory=empty_column)
    """The index in `Collection.threads`, or NONE where the threads of several jobs were merged."""
    calls: Column = field(default_factory=empty_column)
    """0 for a frame that was already running when collection began, or a generator that was only resumed."""
    calls_made: Column = field(default_factory=empty_column)
    unfinished: Column = field(default_factory=empty_column)
    """How many threads were still inside when the job died or collection stopped."""
    inline: Figures = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.symbol)


@dataclass
class CallTree(Calls):
    """One row for each call path of each thread. Cumulative figures are the sums over a row's subtree."""

    parent: Column = field(default_factory=empty_column)
    """A lower row of the same thread, or NONE for a root."""

    def levels(self) -> Iterator[Column]:
        return rows_by_depth(self.parent)

    def merged(self) -> "CallTree":
        """The tree with one row for each distinct thread and path. Replace `thread` or `symbol` first to merge more."""
        group, kept, parent = path_ids(self.parent, group_ids(self.thread, self.symbol)[0])
        count = len(kept)
        return CallTree(
            symbol=self.symbol[kept],
            thread=self.thread[kept],
            parent=parent,
            calls=sum_by(group, self.calls, count),
            calls_made=sum_by(group, self.calls_made, count),
            unfinished=sum_by(group, self.unfinished, count),
            inline={name: sum_by(group, column, count) for name, column in self.inline.items()},
        )


@dataclass
class ProcedureTable(Calls):
    """One row for each procedure of each thread, for the calls whose paths were not kept."""

    cumulative: Figures = field(default_factory=dict)
    """Recursion is credited once, also where the outer call is a row of the tree."""

    def merged(self) -> "ProcedureTable":
        """The table with one row for each distinct thread and symbol."""
        group, kept = group_ids(self.thread, self.symbol)
        count = len(kept)
        return ProcedureTable(
            symbol=self.symbol[kept],
            thread=self.thread[kept],
            calls=sum_by(group, self.calls, count),
            calls_made=sum_by(group, self.calls_made, count),
            unfinished=sum_by(group, self.unfinished, count),
            inline={name: sum_by(group, column, count) for name, column in self.inline.items()},
            cumulative={name: sum_by(group, column, count) for name, column in self.cumulative.items()},
        )


def along_paths(parent: Column, values: Column) -> Column:
    """Each row's value plus those of all the rows above it, found by pointer doubling."""
    result, above = values.copy(), parent.copy()
    rows = np.flatnonzero(above != NONE)
    while len(rows):
        targets = above[rows]
        result[rows] += result[targets]
        above[rows] = further = above[targets]
        rows = rows[further != NONE]
    return result


def depths(parent: Column) -> Column:
    return along_paths(parent, (parent != NONE).astype(np.int64))


def rows_by_depth(parent: Column) -> Iterator[Column]:
    """The rows at depth 0, then those at depth 1, and so on."""
    if len(parent):
        depth = depths(parent)
        yield from np.split(np.argsort(depth, kind="stable"), np.cumsum(np.bincount(depth))[:-1])


def path_ids(parent: Column, label: Column) -> tuple[Column, Column, Column]:
    """Numbers the distinct paths of labels, which must be less than the number of rows.

    Returns each row's number, each number's first row, and each number's parent.
    """
    target = np.full(len(parent) + 1, NONE)  # The spare last entry is what a root's parent, NONE, looks up.
    firsts, count = [empty_column()], 0
    for rows in rows_by_depth(parent):
        key = target[parent[rows]] * len(target) + label[rows]
        _, first, group = np.unique(key, return_index=True, return_inverse=True)
        target[rows] = count + group
        firsts.append(rows[first])
        count += len(first)
    kept = np.concatenate(firsts)
    return target[:-1], kept, target[parent[kept]]


def group_ids(major: Column, minor: Column) -> tuple[Column, Column]:
    """Numbers the distinct pairs of two index columns. Returns each row's number, and each number's first row."""
    _, first, group = np.unique((major << 32) + minor, return_index=True, return_inverse=True)
    return group, first


def sum_by(group: Column, values: Column, count: int) -> Column:
    """Exact sums of `values` for the groups 0 to `count` - 1."""
    sums = np.zeros(count, np.int64)
    np.add.at(sums, group, values)
    return sums
