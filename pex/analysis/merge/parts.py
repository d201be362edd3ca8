"""A collection on its way into a merged one, and what renumbering its rows takes."""

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from os.path import basename
from typing import Generic, TypeVar

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.metrics import Metric
from pex.model.symbol import Symbol
from pex.runtimes.languages import language_of

_T = TypeVar("_T")


@dataclass(frozen=True)
class Part:
    collection: Collection
    symbol: Column
    """The new index of each symbol, and at the end that of NONE."""
    thread: Column
    """The new index of each thread, and at the end that of NONE."""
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


def shared_metrics(
    whose: str, declared: Iterable[Metric], measured: Sequence[tuple[str, Container[str]]]
) -> tuple[list[str], list[str]]:
    """The metrics that every collection has, and a warning for each that only some have.

    `measured` has each collection's label and the names of its metrics.
    """
    names, warnings = [], []
    for metric in declared:
        lacking = [label for label, found in measured if metric.name not in found]
        if measured and not lacking:
            names.append(metric.name)
        elif len(lacking) < len(measured):
            warnings.append(f"The {whose} {metric.column} is left out, because {lacking[0]} did not measure it.")
    return names, warnings


def symbol_pool(collections: Sequence[Collection]) -> Pool[Symbol]:
    """A procedure is known by its name and its file's, wherever it is installed and whatever line it has moved to.

    The line counts too if it has no name or a namesake, and so does the whole path if even that is not enough.
    """
    crowded: set[Hashable] = set()
    for collection in collections:
        counts = Counter(key for symbol in set(collection.symbols) for key in _keys(symbol))
        crowded |= {key for key, count in counts.items() if count > 1}
    return Pool(lambda symbol: next((key for key in _keys(symbol) if key not in crowded), symbol))


def _keys(symbol: Symbol) -> list[Hashable]:
    """The loosest first."""
    name = (symbol.kind, symbol.program, symbol.module, symbol.procedure, basename(symbol.file or ""))
    is_anonymous = language_of(symbol.kind).is_anonymous(symbol.procedure)
    return [(name, symbol.line)] if is_anonymous else [name, (name, symbol.line)]
