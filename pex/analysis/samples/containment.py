"""The tree of code within code, for samples with no stacks and for ranges: program, module, procedure, statement."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.code import NO_CODE
from pex.analysis.listing.listing import Listing
from pex.analysis.samples.columns import CUMULATIVE, has_any, sample_listing, urgent
from pex.analysis.samples.locations import of_kind
from pex.analysis.samples.selection import SampleSelection
from pex.analysis.stacks.selection import Grouped
from pex.analysis.stacks.totals import Totals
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


def containment_listing(selection: SampleSelection) -> Listing:
    """Every row has the samples of its own code, which takes in those of the rows below it."""
    count = len(selection.profile.locations)
    roots = [np.full(count, NO_CODE)] * selection.has_owner_roots
    is_code = ~of_kind(selection.collection, selection.profile, SymbolKind.KERNEL, SymbolKind.UNKNOWN)
    levels = [selection.regions.at(level) for level in _LEVELS[selection.level]]
    levels = [np.where(is_code, regions, selection.regions.at("procedure")) for regions in levels]
    if selection.query.folds and selection.level not in ("program", "range"):  # A program may be its own one module.
        repeats = np.array([region.module == region.program for region in selection.regions.entries])[levels[1]]
        levels[1] = np.where(repeats, levels[0], levels[1])
    tree = _Tree(selection)
    if selection.level == "range":
        for each in selection.ranges:
            whole = np.full(count, selection.regions.of_range(each))
            tree.add([whole, *roots, *levels], each.holds & selection.selected)
    else:
        tree.add([*roots, *levels], selection.selected)

    parent, region, owner = (np.concatenate(parts) for parts in (tree.parents, tree.regions, tree.owners))
    rows = Grouped("flat", "Code", "part", Totals.joined(tree.totals), region, owner, parent=parent)
    listing = sample_listing(selection, rows)
    fields = listing.fields
    if selection.profile.whole_stacks:
        fields |= {name: fields[name].take(np.full(len(region), NONE)) for name in CUMULATIVE}
    texts = [name for name in ("instruction", "source") if has_any(fields, name)]
    return replace(
        listing,
        title=f"{listing.title}, each part below its whole",
        subjects=("code", *texts[:1]),
        section=None if roots or selection.level == "range" else owner,
        landmarks=np.ones(len(region), bool),
        urgent=urgent(fields, ~np.isin(np.arange(len(region)), parent)),
        is_nested=True,
    )


class _Tree:
    """Grows a level at a time. Each list has a part for each level."""

    def __init__(self, selection: SampleSelection) -> None:
        self._selection = selection
        self.parents, self.regions, self.owners = [empty_column()], [empty_column()], [empty_column()]
        self.totals: list[Totals] = []

    def add(self, levels: list[Column], wanted: Mask) -> None:
        """Each level has a region for each location. One with the same region as on the level above gets no new row."""
        selection, stacks = self._selection, self._selection.stacks
        sampled, missed = wanted[stacks.location] & stacks.has_figures(), selection.missed[stacks.location]
        node, above = np.full(len(stacks), NONE), np.full(len(stacks), NONE)
        for regions in levels:
            region = regions[stacks.location]
            rows = np.flatnonzero(sampled & (region != above) & ((region == NO_CODE) | ~missed))
            group, first = group_ids(group_ids(node[rows], selection.owner[rows])[0], region[rows])
            key = np.full(len(stacks), NONE)
            key[rows] = sum(map(len, self.regions)) + group
            self.totals.append(selection.add_up(key, cumulative=False))
            self.parents.append(node[rows[first]])
            self.regions.append(region[rows[first]])
            self.owners.append(selection.owner[rows[first]])
            node[rows], above = key[rows], region
