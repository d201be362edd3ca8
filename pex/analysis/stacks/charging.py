"""Charging a row's figures to one of its callers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pex.analysis.listing.rows import Field
from pex.model.columns import NONE, Column, group_ids, sum_by
from pex.model.forest import nearest_above
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol


def charged_to(stacks: StackTable, payer: Column) -> StackTable:
    """`payer` has each row's own number, or an ancestor's. It becomes that one's twin, so reports add the two up."""
    parent = nearest_above(stacks.parent, payer == np.arange(len(stacks)))
    return replace(stacks, location=stacks.location[payer], parent=parent[payer])


def through_field(symbols: Sequence[Symbol], through: Column) -> Field:
    """The column `charged_through`, from each row's symbol or NONE."""
    return Field(through, lookup=[*(symbol.procedure for symbol in symbols), None])


def commonest(group: Column, values: Column, weights: Column, count: int) -> Column:
    """For each group, the value with most weight, or NONE."""
    pair, first = group_ids(group, values)
    heaviest_first = first[np.argsort(-sum_by(pair, weights, len(first)), kind="stable")]
    groups, position = np.unique(group[heaviest_first], return_index=True)
    result = np.full(count, NONE)
    result[groups] = values[heaviest_first[position]]
    return result
