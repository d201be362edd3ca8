"""Sorts and trims a listing that is a tree. What is left is always a tree too, in depth-first order."""

import numpy as np

from pex.analysis.listing.folds import Fold, with_folds
from pex.analysis.listing.listing import Listing
from pex.analysis.listing.pruning import PrunedTree, Pruner
from pex.analysis.listing.rows import Field, Fields, Rows
from pex.analysis.query.query import Query
from pex.model.columns import NONE, Column, Mask
from pex.model.forest import Walk, depths, nearest, over_subtrees, parents_within

SMALL = 0.005
"""On the first screen, the share below which a row is not worth a line."""
_URGENT = 0.05
"""The share that an urgent row is treated as having."""
_LONG_CHAIN = 10
"""Chains this long are folded even where there is no limit on lines."""


def arrange_tree(listing: Listing, query: Query, sort: Field, ranked_by: str) -> tuple[Rows, int]:
    """Returns the rows, and how many were left out by size or depth."""
    parent, rank = np.asarray(listing.parent), listing.fields[ranked_by]
    present, weight = np.ones(len(parent), bool), rank.values
    if listing.matched is not None:
        inside = nearest(parent, listing.matched) != NONE
        present = over_subtrees(parent, inside.astype(np.int64)) > 0
        weight = np.where(inside, weight, 0)
    first_screen = query.folds and query.top is None and query.min_percent is None
    urgent = listing.urgent if first_screen else None
    if urgent is not None:
        weight = np.maximum(weight, urgent * max(1, int(_URGENT * (rank.total or 0))))
    # A row is worth as much as the best one below it, which cannot be shown without it.
    if (weight > weight[parent])[parent != NONE].any():
        weight = over_subtrees(parent, weight, np.maximum)

    wanted = present.copy()
    if query.depth is not None:
        wanted &= depths(parent) <= query.depth
    floor = (query.min_percent or 0) * (rank.total or 0) / 100
    keys = [*([] if listing.section is None else [listing.section]), sort.sort_key(), -weight]

    if query.folds:
        lines = query.screen if first_screen else query.top
        if first_screen and wanted.sum() + listing.unlisted > (lines or 0):
            floor = SMALL * weight[parent == NONE].sum()
        landmarks = np.zeros(len(parent), bool)
        for marked in (listing.landmarks, listing.matched):
            landmarks |= False if marked is None else marked
        shown = {ranked_by, *query.columns, *(column.name for column in listing.shown)}
        sums = (listing.fields[name] for name in listing.additive if name in shown)
        figures = [each.values for each in sums if each.total and each.chance is None]
        pruner = Pruner(parent, weight, figures, floor=floor, present=present, candidates=wanted, landmarks=landmarks)
        pruned = pruner.everything(_LONG_CHAIN) if lines is None else pruner.fitted(lines)
        fields = _pruned_fields(listing, pruned, present, keys)
        omitted = int(present.sum()) + listing.unlisted - len(pruned.rows)
        return Rows(fields, np.arange(len(fields["depth"].values))), omitted

    rows = np.flatnonzero(wanted & (weight >= floor))
    if query.top is not None:
        rows = np.sort(rows[np.argsort(-weight[rows], kind="stable")[: query.top]])
    order = rows[Walk.of(parents_within(parent, rows), *(key[rows] for key in keys)).order]
    return Rows({"depth": Field(depths(parent)), **listing.fields}, order), int(present.sum()) - len(rows)


def _pruned_fields(listing: Listing, pruned: PrunedTree, present: Mask, keys: list[Column]) -> Fields:
    """The columns for the pruned tree's lines. `closed` marks a row of which no child is shown."""
    whole_parent, count = np.asarray(listing.parent), len(pruned.rows)
    line_of = np.append(np.where(pruned.chain == NONE, np.arange(count), pruned.chain), NONE)
    parent = np.append(line_of[pruned.parent], pruned.remainders)
    is_remainder = np.arange(len(parent)) >= count
    lines = np.flatnonzero(is_remainder | np.isin(np.arange(len(parent)), line_of))
    rows = np.append(pruned.rows, np.full(len(pruned.remainders), NONE))
    line_parent = parents_within(parent, lines)
    walk = Walk.of(line_parent, is_remainder[lines].astype(np.int64), *(key[rows[lines]] for key in keys))
    lines = lines[walk.order]

    hidden = present.copy()
    hidden[pruned.rows] = False
    hidden_rows = np.flatnonzero(hidden & np.isin(whole_parent, np.append(pruned.rows, NONE)))
    hidden_below = whole_parent[hidden_rows]
    line_of_row = np.full(len(whole_parent) + 1, NONE)
    line_of_row[pruned.rows] = line_of[:-1]
    folds = {}
    for position, line in enumerate(lines.tolist()):
        if is_remainder[line]:
            folds[position] = Fold("siblings", hidden_rows[line_of_row[hidden_below] == parent[line]])
        elif pruned.chain[line] != NONE:
            folds[position] = Fold("chain", pruned.rows[pruned.chain == line])
    is_leaf = (walk.end - walk.start == 1)[walk.order]
    return {
        "depth": Field(depths(line_parent)[walk.order]),
        **with_folds(listing, rows[lines], folds),
        "closed": Field(is_leaf & ~is_remainder[lines] & np.isin(rows[lines], hidden_below)),
    }
