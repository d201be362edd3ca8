"""The tree of code within code, for samples with no stacks and for ranges: program, module, procedure, statement."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.listing import Listing
from pex.analysis.naming.code import NO_CODE
from pex.analysis.samples.call_tree import has_owner_roots
from pex.analysis.samples.columns import has_any, of_ranges, sample_listing, urgent
from pex.analysis.samples.locations import of_kind
from pex.analysis.samples.scope import Scope
from pex.analysis.samples.tally import Tally
from pex.model.columns import NONE, Column, Mask, empty_column, group_ids
from pex.model.symbol import SymbolKind

_LEVELS = {
    "program": ("program",),
    "module": ("program", "module"),
    "class": ("program", "class"),
    "procedure": ("program", "module", "procedure"),
    "paragraph": ("program", "module", "procedure", "paragraph"),
    "statement": ("program", "module", "procedure", "statement"),
    "instruction": ("program", "module", "procedure", "statement", "instruction"),
    "range": ("procedure", "statement"),
}


def containment_listing(scope: Scope) -> Listing:
    """Every row has the samples of its own code, which takes in those of the rows below it."""
    count = len(scope.profile.locations)
    roots = [np.full(count, NO_CODE)] * has_owner_roots(scope)
    is_code = ~of_kind(scope.collection, scope.profile, SymbolKind.KERNEL, SymbolKind.UNKNOWN)
    levels = [scope.sites.at(level) for level in _LEVELS[scope.level]]
    levels = [np.where(is_code, sites, scope.sites.at("procedure")) for sites in levels]
    if scope.query.folds and scope.level not in ("program", "range"):  # A program may be its own one module.
        repeats = np.array([site.module == site.program for site in scope.sites.entries])[levels[1]]
        levels[1] = np.where(repeats, levels[0], levels[1])
    tree = _Tree(scope)
    if scope.level == "range":
        for each in scope.ranges:
            tree.add([np.full(count, scope.sites.of_range(each)), *roots, *levels], each.holds & scope.selected)
    else:
        tree.add([*roots, *levels], scope.selected)

    parent, site, owner = (np.concatenate(parts) for parts in (tree.parents, tree.sites, tree.owners))
    fields = {**scope.sites.fields(site), **scope.owners.fields(owner), **Tally.joined(tree.tallies).columns(scope)}
    if scope.profile.whole_stacks:
        fields |= {name: fields[name].take(np.full(len(site), NONE)) for name in ("cum_samples", "cum_wait_samples")}
    texts = [name for name in ("instruction", "source") if has_any(fields, name)]
    return replace(
        sample_listing(scope, fields, f"Code{of_ranges(scope)}, each part below its whole", "part"),
        subjects=("code", *texts[:1]),
        parent=parent,
        section=None if roots or scope.level == "range" else owner,
        landmarks=np.ones(len(site), bool),
        urgent=urgent(fields, ~np.isin(np.arange(len(site)), parent)),
        is_nested=True,
    )


class _Tree:
    """Grows a level at a time. Each list has a part for each level."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.parents, self.sites, self.owners = [empty_column()], [empty_column()], [empty_column()]
        self.tallies: list[Tally] = []

    def add(self, levels: list[Column], wanted: Mask) -> None:
        """Each level has a site for each location. One with the same site as on the level above gets no new row."""
        scope, stacks = self._scope, self._scope.stacks
        sampled = wanted[stacks.location] & (stacks.samples + stacks.wait_samples > 0)
        node, above = np.full(len(stacks), NONE), np.full(len(stacks), NONE)
        for sites in levels:
            site = sites[stacks.location]
            rows = np.flatnonzero(sampled & (site != above) & ((site == NO_CODE) | ~scope.missed[stacks.location]))
            group, first = group_ids(group_ids(node[rows], scope.owner[rows])[0], site[rows])
            key = np.full(len(stacks), NONE)
            key[rows] = sum(map(len, self.sites)) + group
            self.tallies.append(Tally.of(scope, key, cumulative=False))
            self.parents.append(node[rows[first]])
            self.sites.append(site[rows[first]])
            self.owners.append(scope.owner[rows[first]])
            node[rows], above = key[rows], site
