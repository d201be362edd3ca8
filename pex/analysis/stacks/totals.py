"""Adds up calls by any key, crediting recursion once. Flat and callers reports differ only in their keys."""

from dataclasses import dataclass

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Figures, Mask, sum_by
from pex.model.forest import Walk
from pex.model.metrics import OPTIONAL_METRICS, PROCEDURE_METRICS
from pex.model.symbol import SymbolKind


@dataclass
class Totals:
    """One entry for each distinct key."""

    key: Column
    calls: Column
    calls_made: Column
    unfinished: Column
    inline: Figures
    cumulative: Figures
    exact: Mask
    """False where `cumulative` is only a lower bound: several procedures share the key, and paths are missing."""


def measured(collection: Collection) -> list[str]:
    """The names of the metrics that the collection's calls have."""
    parts = [part for part in (collection.tree, collection.procedures) if len(part)]
    return [
        m.name for m in PROCEDURE_METRICS + OPTIONAL_METRICS if parts and all(m.name in part.inline for part in parts)
    ]


def real_symbols(collection: Collection) -> Mask:
    """False for FOLDED symbols, whose calls are counted again, by procedure, in `Collection.procedures`."""
    return np.array([symbol.kind is not SymbolKind.FOLDED for symbol in collection.symbols], bool)


def grand_totals(collection: Collection, symbols: Mask | None = None) -> dict[str, int]:
    """Calls and inline figures over the whole collection, or over the flagged symbols."""
    counted = real_symbols(collection) if symbols is None else real_symbols(collection) & symbols
    totals = dict.fromkeys(["calls", "calls_made", *measured(collection)], 0)
    for part in (collection.tree, collection.procedures):
        if len(part):
            rows = counted[part.symbol]
            columns = {"calls": part.calls, "calls_made": part.calls_made, **part.inline}
            for name in totals:
                totals[name] += int(columns[name].sum(where=rows))
    return totals


def add_up(collection: Collection, tree_key: Column, table_key: Column, *, cumulative: bool = True) -> Totals:
    """The keys are for the rows of `tree` and of `procedures`. Rows whose key is NONE are left out."""
    tree, table = collection.tree, collection.procedures
    tree_key = np.where(real_symbols(collection)[tree.symbol], tree_key, NONE)
    keys, group = np.unique(np.concatenate([[NONE], tree_key, table_key]), return_inverse=True)
    in_tree, in_table = np.split(group[1:], [len(tree)])

    def sums(groups: Column, values: Column | None) -> Column:
        if values is None or not values.any():
            return np.zeros(len(keys) - 1, np.int64)
        return sum_by(groups, values, len(keys))[1:]

    def both(of_tree: Column | None, of_table: Column | None) -> Column:
        return sums(in_tree, of_tree) + sums(in_table, of_table)

    totals = Totals(
        key=keys[1:],
        calls=both(tree.calls, table.calls),
        calls_made=both(tree.calls_made, table.calls_made),
        unfinished=both(tree.unfinished, table.unfinished),
        inline={name: both(tree.inline.get(name), table.inline.get(name)) for name in measured(collection)},
        cumulative={},
        exact=np.ones(len(keys) - 1, bool),
    )
    if not cumulative:
        return totals

    if len(table):
        mixed = _has_several(group[1:], np.concatenate([tree.symbol, table.symbol]), len(keys))
        totals.exact = ~(mixed & (np.bincount(in_table, minlength=len(keys)) > 0))[1:]
    walk = Walk.of(tree.parent)
    credited = np.where(walk.outermost(in_tree), in_tree, 0)
    for name, inline in totals.inline.items():
        with_paths = sums(credited, walk.subtree_sums(tree.inline[name]) if len(tree) else None)
        whole = with_paths + sums(in_table, table.cumulative.get(name))
        totals.cumulative[name] = np.where(totals.exact, whole, np.maximum(with_paths, inline))
    with_paths, without = sums(credited, tree.unfinished), sums(in_table, table.unfinished)
    totals.unfinished = np.where(totals.exact, with_paths + without, np.maximum(with_paths, without > 0))
    return totals


def _has_several(group: Column, values: Column, count: int) -> Mask:
    sample = np.zeros(count, np.int64)
    sample[group] = values
    return np.bincount(group[values != sample[group]], minlength=count) > 0
