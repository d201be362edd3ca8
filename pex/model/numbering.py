"""Numbering things by their places in a list that holds each once."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np

from pex.model.columns import NONE, Column

_T = TypeVar("_T")


class Numbering(Generic[_T]):
    """Appends to `items` what it does not hold yet. Of the items that share a key, the first stands for all."""

    def __init__(self, items: list[_T], key: Callable[[_T], Hashable] | None = None) -> None:
        self.items, self._key = items, key
        self._numbers = {key(item) if key else item: number for number, item in enumerate(items)}

    def __call__(self, item: _T) -> int:
        number = self._numbers.setdefault(self._key(item) if self._key else item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number

    def add(self, items: Iterable[_T]) -> Column:
        """The number of each, and at the end NONE, which is what NONE looks up."""
        return np.array([*map(self, items), NONE], np.int64)
