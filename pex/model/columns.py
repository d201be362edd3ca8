"""Columns of whole numbers, of which all the large tables are made, and grouping their rows."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.int64]
Mask = NDArray[np.bool_]
Figures = dict[str, Column]
"""Columns by the names of their metrics. A metric that was not measured is absent."""

NONE = -1
"""In an index column: no parent, or no single thread."""


def empty_column() -> Column:
    return np.zeros(0, np.int64)


def distinct(values: Column) -> tuple[Column, Column]:
    """The distinct values in order, and each row's position among them. Values that lie close need no sorting."""
    least, most = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    if most - least > len(values):
        return np.unique(values, return_inverse=True)
    is_there, offsets = np.zeros(most - least + 1, bool), values - least
    is_there[offsets] = True
    return np.flatnonzero(is_there) + least, (np.cumsum(is_there) - 1)[offsets]


def group_ids(major: Column, minor: Column) -> tuple[Column, Column]:
    """Numbers the distinct pairs of two index columns. Returns each row's number, and each number's first row."""
    keys, group = distinct(major * (int(minor.max(initial=0)) - int(minor.min(initial=0)) + 1) + minor)
    first = np.full(len(keys), len(group))
    np.minimum.at(first, group, np.arange(len(group)))
    return group, first


def sum_by(group: Column, values: Column, count: int, combine: np.ufunc = np.add) -> Column:
    """Exact sums of `values` for the groups 0 to `count` - 1."""
    sums = np.zeros(count, np.int64)
    combine.at(sums, group, values)
    return sums


def joined(columns: Iterable[Column]) -> Column:
    return np.concatenate([empty_column(), *columns])


def joined_rows(columns: Sequence[Column], lengths: Sequence[int] | None = None) -> Column:
    """Joins columns that refer to rows of tables which are being joined too: their own, unless `lengths` is given."""
    starts = np.cumsum([0, *(map(len, columns) if lengths is None else lengths)])
    return joined(np.where(rows == NONE, NONE, rows + start) for rows, start in zip(columns, starts, strict=False))
