"""The call tree report: a row for each call path."""

import numpy as np

from pex.analysis.listing.arrange_tree import SMALL
from pex.analysis.listing.code import IMPORT_FRAMES, NO_CODE
from pex.analysis.naming.import_frames import fold_import_frames
from pex.analysis.stacks.selection import Grouped, StackSelection
from pex.model.columns import NONE, Column, Mask, group_ids, sum_by
from pex.model.forest import Levels, nearest, parents_within, path_ids
from pex.model.metrics import ELAPSED, UNFINISHED

_MERGING_LEVELS = ("program", "module", "class", "paragraph")
"""The levels at which consecutive frames in the same code always make one row."""


def tree_rows(selection: StackSelection, *, first_screen: bool = False) -> Grouped:
    """For the `first_screen` by elapsed time, a row too small for a line takes in all the rows below it."""
    query, stacks = selection.query, selection.stacks
    parent, code, repeats = _folded(selection)
    node, first, parent = path_ids(parent, group_ids(selection.owner, code)[0])
    code, owner = code[first], selection.owner[first]
    if selection.has_owner_roots:
        roots = np.unique(owner)
        parent = np.where(parent == NONE, np.searchsorted(roots, owner), parent + len(roots))
        parent, code = np.append(np.full_like(roots, NONE), parent), np.append(np.full_like(roots, NO_CODE), code)
        node, owner = node + len(roots), np.append(roots, owner)
    whole = len(parent)
    in_tasks = {name: selection.sums_within_tasks(name, node, whole) for name in selection.staying_in_tasks}
    if first_screen and whole > (query.screen or 0):
        kept = _in_sight(selection, node, parent, levels := Levels(parent))
        node, parent = levels.cut(kept)[node], parents_within(parent, np.flatnonzero(kept))
        code, owner = code[kept], owner[kept]
        in_tasks = {name: sums[kept] for name, sums in in_tasks.items()}

    def rows_in_nodes(flagged: Mask) -> Column:
        return np.bincount(node[flagged], minlength=len(parent))

    counted = selection.counted_in_tree()
    totals = selection.own_sums(node if counted is None else np.where(counted, node, NONE), len(parent))
    if UNFINISHED.name in totals.own:
        totals.own[UNFINISHED.name] -= sum_by(node[repeats], stacks[UNFINISHED.name][repeats], len(parent))
    levels = Levels(parent)
    totals.cumulative = {name: levels.subtree_sums(totals.own[name]) for name in selection.cumulated}
    for name, sums in in_tasks.items():
        totals.cumulative[name] = np.where(code == NO_CODE, totals.cumulative[name], sums)
    rows = selection.listed("tree", totals, code)
    return Grouped(
        "tree",
        "Call tree",
        "call path",
        totals.take(rows),
        code[rows],
        owner[rows],
        parent=parents_within(parent, rows),
        section=None if selection.has_owner_roots else owner[rows],
        matched=rows_in_nodes(selection.matched[stacks.location])[rows] > 0 if query.match or query.forbid else None,
        landmarks=((code == NO_CODE) | (rows_in_nodes(selection.landmarks()) > 0))[rows],
        recursive=rows_in_nodes(repeats)[rows] if query.folds and selection.level not in _MERGING_LEVELS else None,
        unlisted=whole - len(parent),
    )


def _in_sight(selection: StackSelection, node: Column, parent: Column, levels: Levels) -> Mask:
    """The rows that may get a line on the first screen, and their children, which a line may add up."""
    elapsed, unfinished = (
        levels.subtree_sums(sum_by(node, selection.stacks[metric.name], len(parent)))
        for metric in (ELAPSED, UNFINISHED)
    )
    may_get_line = (elapsed >= SMALL * elapsed[parent == NONE].sum()) | (unfinished > 0)
    return np.append(may_get_line, True)[parent]


def _folded(selection: StackSelection) -> tuple[Column, Column, Mask]:
    """Each row's parent and code, and whether it repeats its caller.

    A row that does is now its caller's sibling, so that the two have the same path and make one row.
    """
    query, stacks, codes = selection.query, selection.stacks, selection.codes
    parent, code = stacks.parent, selection.code_at_level()[stacks.location]
    if codes.import_frames.any():
        keep, symbol = codes.selected & bool(query.match or query.forbid), selection.symbol[stacks.location]
        parent, folded = fold_import_frames(parent, symbol, selection.collection.symbols, codes.import_frames, keep)
        code = np.where(folded, IMPORT_FRAMES, code)
    if not (query.folds or selection.level in _MERGING_LEVELS):
        return parent, code, np.zeros(len(stacks), bool)
    repeats = (parent != NONE) & (code[parent] == code)
    return parent[nearest(parent, ~repeats)], code, repeats
