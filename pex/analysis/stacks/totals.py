"""The sums of a stack table's metrics: by any key, and over all of a collection's calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import Column, Figures, Mask
from pex.model.latencies import Latencies
from pex.model.metrics import ERROR_METRICS, OPTIONAL_METRICS, PROCEDURE_METRICS, Metric
from pex.model.symbol import SymbolKind


@dataclass
class Totals:
    """One entry for each distinct key, in ascending order unless `take` has changed that."""

    key: Column
    exact: Mask
    """False where `cumulative` is only a lower bound: several procedures share the key, and paths are missing."""
    own: Figures
    cumulative: Figures = field(default_factory=dict)
    """With recursion credited once. Empty if it was not asked for, or the stacks are not whole."""
    labels: dict[str, Column] = field(default_factory=dict)
    latencies: Latencies = field(default_factory=Latencies)

    def take(self, rows: Column) -> "Totals":
        if np.array_equal(rows, np.arange(len(self.key))):  # A large report is spared a copy of every column.
            return self
        groups = ({name: column[rows] for name, column in each.items()} for each in self._groups())
        own, cumulative, labels = groups
        return Totals(
            self.key[rows], self.exact[rows], own, cumulative, labels, self.latencies.take(rows, len(self.key))
        )

    @classmethod
    def joined(cls, parts: Sequence["Totals"]) -> "Totals":
        own, cumulative, labels = (
            {name: np.concatenate([each[name] for each in alike]) for name in alike[0]}
            for alike in zip(*(part._groups() for part in parts), strict=True)
        )
        key, exact = np.concatenate([part.key for part in parts]), np.concatenate([part.exact for part in parts])
        return cls(key, exact, own, cumulative, labels)

    def _groups(self) -> tuple[Figures, ...]:
        return self.own, self.cumulative, self.labels


def measured(collection: Collection, among: Sequence[Metric] = PROCEDURE_METRICS + OPTIONAL_METRICS) -> list[str]:
    """The names of those of these metrics that the collection's calls have."""
    parts = [part for part in (collection.tree, collection.procedures) if len(part)]
    return [m.name for m in among if parts and all(m.name in part.metrics for part in parts)]


def real_symbols(collection: Collection) -> Mask:
    """False for FOLDED symbols, whose calls are counted again, by procedure, in `Collection.procedures`."""
    return np.array([symbol.kind is not SymbolKind.FOLDED for symbol in collection.symbols], bool)


def grand_totals(collection: Collection, symbols: Mask | None = None) -> dict[str, int]:
    """Calls and inline figures over the whole collection, or over the flagged symbols."""
    counted = real_symbols(collection) if symbols is None else real_symbols(collection) & symbols
    parts = [(part, np.flatnonzero(~counted[part.location])) for part in (collection.tree, collection.procedures)]
    names = ("calls", "calls_made", *measured(collection), *measured(collection, ERROR_METRICS))
    totals = {name: sum(int(part[name].sum() - part[name][out].sum()) for part, out in parts) for name in names}
    is_request = counted & np.array([symbol.kind is SymbolKind.REQUEST for symbol in collection.symbols], bool)
    if is_request.any():  # A request is no call of a procedure.
        totals["calls"] -= sum(int(part["calls"][is_request[part.location]].sum()) for part, _ in parts)
    return totals
