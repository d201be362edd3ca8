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


def group_ids(major: Column, minor: Column) -> tuple[Column, Column]:
    """Numbers the distinct pairs of two index columns. Returns each row's number, and each number's first row."""
    _, first, group = np.unique((major << 32) + minor, return_index=True, return_inverse=True)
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
