"""A collection on its way into a merged one, and what renumbering its rows takes."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import NONE, Column, empty_column

_T = TypeVar("_T")


@dataclass(frozen=True)
class Part:
    collection: Collection
    symbol: Column
    """The new index of each symbol, and at the end that of NONE."""
    thread: Column
    """The same for threads."""
    offset_ns: int


class Pool(Generic[_T]):
    """A list without repeats. Of the items that share a key, the first stands for all."""

    def __init__(self, key: Callable[[_T], Hashable] = lambda item: item) -> None:
        self.items: list[_T] = []
        self._key = key
        self._numbers: dict[Hashable, int] = {}

    def add(self, items: Iterable[_T]) -> Column:
        """The index of each, and at the end NONE, which is what NONE looks up."""
        numbers = []
        for item in items:
            numbers.append(self._numbers.setdefault(self._key(item), len(self.items)))
            if numbers[-1] == len(self.items):
                self.items.append(item)
        return np.array([*numbers, NONE], np.int64)


def joined(columns: Iterable[Column]) -> Column:
    return np.concatenate([empty_column(), *columns])


def joined_rows(columns: Sequence[Column], lengths: Sequence[int] | None = None) -> Column:
    """Joins columns that refer to rows of tables which are being joined too: their own, unless `lengths` is given."""
    starts = np.cumsum([0, *(map(len, columns) if lengths is None else lengths)])
    return joined(np.where(rows == NONE, NONE, rows + start) for rows, start in zip(columns, starts, strict=False))
