"""A job profile's call tree: a row for each path of calls on which there is a sample."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.listing import Listing
from pex.analysis.listing.rows import Field
from pex.analysis.naming.code import MACHINERY, NO_CODE
from pex.analysis.naming.import_frames import fold_machinery
from pex.analysis.samples.columns import of_ranges, sample_listing
from pex.analysis.samples.locations import in_application, symbols_of
from pex.analysis.samples.scope import Scope
from pex.analysis.samples.tally import Tally
from pex.model.calls import CallTree
from pex.model.columns import NONE, Column, Mask, group_ids
from pex.model.forest import Walk, nearest, parents_within, path_ids

_GATHERING = ("program", "module", "class", "paragraph")
"""The levels at which consecutive frames in one site always make one row."""


def call_tree_listing(scope: Scope) -> Listing:
    query, stacks = scope.query, scope.stacks
    parent, site, repeats = _folded(scope)
    roots = np.unique(scope.owner) if has_owner_roots(scope) else np.zeros(0, np.int64)
    if len(roots):
        parent = np.where(parent == NONE, np.searchsorted(roots, scope.owner), parent + len(roots))
    parent = np.append(np.full(len(roots), NONE), parent)
    site, owner = np.append(np.full(len(roots), NO_CODE), site), np.append(roots, scope.owner)
    node, first, parent = path_ids(parent, group_ids(owner, site)[0])
    node, site, owner = node[len(roots) :], site[first], owner[first]

    def nodes_of(rows: Mask) -> Mask:
        return np.bincount(node[rows], minlength=len(first)) > 0

    passes_range = nearest(stacks.parent, scope.in_ranges[stacks.location]) != NONE
    tally = Tally.of(scope, np.where(passes_range, node, NONE), cumulative=False, also=range(len(first)))
    walk = Walk.of(parent)
    tally.cum_samples, tally.cum_wait_samples = walk.subtree_sums(tally.samples), walk.subtree_sums(tally.wait_samples)

    rows = np.flatnonzero((tally.cum_samples + tally.cum_wait_samples > 0) & ~nodes_of(scope.missed[stacks.location]))
    fields = {
        **scope.sites.fields(site[rows]),
        **scope.owners.fields(owner[rows]),
        **tally.take(rows).columns(scope, by_cumulative=True),
    }
    if query.folds and scope.level not in _GATHERING:
        fields["recursive"] = Field(nodes_of(repeats)[rows])
    listing = sample_listing(scope, fields, f"Call tree{of_ranges(scope)}", "call path", by_cumulative=True)
    return replace(
        listing,
        parent=parents_within(parent, rows),
        section=None if len(roots) else owner[rows],
        matched=nodes_of(scope.matched[stacks.location])[rows] if query.match else None,
        landmarks=(site[rows] == NO_CODE) | nodes_of(_at_borders(scope))[rows],
    )


def _at_borders(scope: Scope) -> Mask:
    """The application's outermost rows, and those from which it calls system code for good."""
    stacks = scope.stacks
    own = in_application(scope.collection, scope.profile)[stacks.location]
    payer = nearest(stacks.parent, own)
    borders: Mask = own & (np.append(payer, NONE)[stacks.parent] == NONE)
    borders[payer[(payer != NONE) & ~own & (stacks.samples + stacks.wait_samples > 0)]] = True
    return borders


def has_owner_roots(scope: Scope) -> bool:
    """Whether each job or thread is a root above its code. In data they are roots only if no level is asked for."""
    query = scope.query
    return query.by_owner_alone or (query.screen is not None and bool(query.owner or scope.owners.several))


def _folded(scope: Scope) -> tuple[Column, Column, Mask]:
    """Each row's parent and site, and whether it repeats its caller. If so it is now the caller's sibling."""
    stacks, symbols = scope.stacks, scope.collection.symbols
    parent, site = stacks.parent, scope.sites.at(scope.level)[stacks.location]
    if scope.machinery.any():
        symbol = symbols_of(scope.profile)
        machinery = np.bincount(symbol[scope.machinery], minlength=len(symbols)) > 0
        tree = CallTree(symbol=symbol[stacks.location], parent=parent)
        parent, folded = fold_machinery(tree, symbols, machinery, np.zeros(len(symbols), bool))
        site = np.where(folded, MACHINERY, site)
    if not (scope.query.folds or scope.level in _GATHERING):
        return parent, site, np.zeros(len(stacks), bool)
    repeats = (parent != NONE) & (site[parent] == site)
    return parent[nearest(parent, ~repeats)], site, repeats & (site != MACHINERY)
