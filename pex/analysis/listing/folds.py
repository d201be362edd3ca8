"""Rows that stand for rows left out, with their figures: `siblings`, or a `chain` of callers."""

from dataclasses import dataclass

import numpy as np

from pex.analysis.listing.listing import Listing
from pex.analysis.listing.rows import Field, Fields, Row, Rows
from pex.model.columns import NONE, Column

_ROWS_KEPT = 12
"""How many of a chain's rows the column `via` holds."""


@dataclass(frozen=True)
class Fold:
    kind: str
    rows: Column


def with_folds(listing: Listing, order: Column, folds: dict[int, Fold]) -> Fields:
    """The listing's rows in the given order, with folds in place of those at some positions."""
    order = order.copy()
    order[list(folds)] = NONE
    fields = {name: column.take(order) for name, column in listing.fields.items()}
    kinds: list[str | None] = [None] * len(order)
    via: list[list[Row] | None] = [None] * len(order)
    omitted = np.zeros(len(order), np.int64)
    for position, fold in folds.items():
        kinds[position], omitted[position] = fold.kind, len(fold.rows)
        if fold.kind == "chain":
            via[position] = list(Rows(listing.fields, fold.rows[:_ROWS_KEPT]))
        for name, rows in _summed(listing, fold).items():
            members = listing.fields[name].take(rows)
            fields[name].values[position] = members.sum()
            np.asarray(fields[name].known)[position] = np.any(members.known)
    return {**fields, "fold": Field.of(kinds), "omitted": Field(omitted), "via": Field.of(via)}


def _summed(listing: Listing, fold: Fold) -> dict[str, Column]:
    """By column, the rows to add up. A chain has its first row's cumulative figures, and all its rows' own."""
    if fold.kind == "siblings":
        return dict.fromkeys(listing.additive, fold.rows)
    own = (name.replace("cum_", prefix) for name in listing.additive for prefix in ("inline_", ""))
    summed = {name: fold.rows for name in own if name in listing.fields}
    return summed | dict.fromkeys(listing.additive, fold.rows[:1])


def share_of_total(figure: Field) -> Field:
    """Each row's share of the figure's total, for the column `percent`."""
    if not figure.total:
        return Field(np.zeros(len(figure.values)), known=np.zeros(len(figure.values), bool))
    return Field(np.round(figure.values * (100 / figure.total), 4), known=figure.known)
