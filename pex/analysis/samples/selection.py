"""What every report on a profile starts from: its stacks, and the part of them that the query asks about."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pex.analysis.listing.code import Codes
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Fields
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window
from pex.analysis.samples.locations import in_application, in_system, of_kind, symbols_of
from pex.analysis.samples.ranges import Range, cut_panes, find_ranges
from pex.analysis.samples.regions import WITHIN_PROCEDURES, Regions
from pex.analysis.samples.window import samples_within
from pex.analysis.stacks.charging import charged_to, commonest
from pex.analysis.stacks.requests import for_report
from pex.analysis.stacks.selection import StackSelection, View
from pex.analysis.stacks.totals import Totals
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.forest import nearest, nearest_above, of_parent
from pex.model.patterns import matches
from pex.model.samples.profile import Profile
from pex.model.stacks import StackTable, any_figure
from pex.model.symbol import SymbolKind

_NO_PARAGRAPHS = "No COBOL paragraph is known, so rows are procedures. Paragraphs need a program built with `cobc -g`."


@dataclass
class SampleSelection(StackSelection):
    """`stacks` is row for row the profile's, but charged back if that was asked for, and with nothing below a miss."""

    profile: Profile
    through: Column
    """For each row that was charged back, the symbol by which it left the application. NONE for the others."""
    regions: Regions
    ranges: list[Range]
    in_ranges: Mask
    """For each location, whether it lies in a range. With no ranges, all do."""
    missed: Mask
    """For each location, whether it stands for samples outside `pgm`."""
    window_warnings: list[str]

    @classmethod
    def of(cls, collection: Collection, query: Query) -> "SampleSelection":
        profile = collection.profile
        assert profile is not None
        window_warnings: list[str] = []
        if window := Window.of(query):
            profile, window_warnings = samples_within(collection, profile, window)
        level, symbol = query.level or "procedure", symbols_of(profile)
        profile = replace(profile, stacks=for_report(profile.stacks, collection.symbols, symbol, query))
        named_by = level if level in ("program", "module", "class") else "procedure"
        codes = Codes.of(collection, replace(query, by=(named_by,)))
        matched = codes.selected[symbol]
        if query.match and level in WITHIN_PROCEDURES:
            paragraphs = {location.paragraph for location in profile.locations} - {""}
            fitting = {name for name in paragraphs if any(matches(pattern, name) for pattern in query.match)}
            matched |= np.array([location.paragraph in fitting for location in profile.locations], bool)
        names = [metric.name for metric in profile.metrics]
        stacks = replace(profile.stacks, metrics={name: profile.stacks[name] for name in names})
        through = np.full(len(stacks), NONE)
        if query.charge_back:
            stacks, through = _charged_back(collection, profile, stacks)
        missed = of_kind(collection, profile, SymbolKind.MISSED)
        ranges = find_ranges(profile, query.ranges)
        in_ranges = np.any([each.holds for each in ranges], axis=0) if ranges else np.ones(len(symbol), bool)
        whole_owners = query.by_owner_alone and not query.match  # A miss belongs to its job and thread, but is no code.
        return cls(
            collection=collection,
            profile=profile,
            query=query,
            level=level,
            stacks=replace(stacks, parent=_past(stacks.parent, missed[stacks.location])),
            pathless=StackTable(),
            cumulated=names if profile.whole_stacks else [],
            symbol=symbol,
            codes=codes,
            through=through,
            owners=Owners.of(collection, query),
            regions=Regions(collection, profile),
            ranges=ranges,
            in_ranges=in_ranges,
            missed=missed,
            window_warnings=window_warnings,
            matched=matched,
            selected=matched & in_ranges & (whole_owners | ~missed),
        )

    @cached_property
    def in_system(self) -> Mask:
        return in_system(self.collection, self.profile)

    @cached_property
    def payer(self) -> Column:
        """For each of the profile's stacks, the nearest location of the application on it, or else its own."""
        stacks = self.profile.stacks
        row = nearest(stacks.parent, in_application(self.collection, self.profile)[stacks.location])
        return np.where(row == NONE, stacks.location, stacks.location[row])

    def code_at_level(self) -> Column:
        return self.regions.at(self.level)

    def code_fields(self, code: Column) -> Fields:
        return self.regions.fields(code)

    def listed(self, view: View, totals: Totals, code: Column) -> Column:
        """The entries that have samples."""
        has_own, has_any = any_figure(totals.own, len(code)), any_figure(totals.cumulative or totals.own, len(code))
        if view == "tree":
            return np.flatnonzero(has_any & ~np.isin(code, self.code_at_level()[self.missed]))
        if view == "flat" and self.level == "instruction":
            has_any = has_own  # A caller's address is that of some byte of its call, so it is no instruction to list.
        if view == "flat" and self.query.charge_back:
            # System code that has given all its samples away would only crowd the list.
            has_any = np.where(np.isin(code, self.code[~self.in_system]), has_any, has_own)
        return ranked(totals, has_any)

    def counted_in_tree(self) -> Mask:
        """The stacks that pass through a range."""
        return np.asarray(nearest(self.stacks.parent, self.in_ranges[self.stacks.location]) != NONE)

    def landmarks(self) -> Mask:
        """The application's outermost rows, and those from which it calls system code for good."""
        stacks = self.stacks
        own = in_application(self.collection, self.profile)[stacks.location]
        payer = nearest(stacks.parent, own)
        borders: Mask = own & (np.append(payer, NONE)[stacks.parent] == NONE)
        borders[payer[(payer != NONE) & ~own & stacks.has_figures()]] = True
        return borders

    def own_sums(self, group: Column, count: int) -> Totals:
        """With the label `through`: the symbol through which most was charged back, or NONE."""
        totals = super().own_sums(group, count)
        if self.query.charge_back:
            weight = self.stacks["samples"] + self.stacks["wait_samples"]
            moved = np.flatnonzero((self.through != NONE) & (group != NONE) & (weight > 0))
            totals.labels["through"] = commonest(group[moved], self.through[moved], weight[moved], count)
        return totals

    def cautions(self) -> list[str]:
        """What any report says about the query itself."""
        found = self.window_warnings + cut_panes(self.profile, self.ranges) + self.owners.warnings({}, "Samples")
        if self.level == "paragraph" and not any(location.paragraph for location in self.profile.locations):
            found.append(_NO_PARAGRAPHS)
        return found


def ranked(totals: Totals, kept: Mask) -> Column:
    """The kept entries, with the most samples first."""
    groups = (totals.cumulative or totals.own, totals.own)
    order = np.lexsort([-figures[name] for figures in groups for name in ("wait_samples", "samples")])
    return order[kept[order]]


def _past(parent: Column, skipped: Mask) -> Column:
    """Each row's nearest ancestor that is not skipped."""
    return nearest_above(parent, ~skipped) if skipped.any() else parent


def _charged_back(collection: Collection, profile: Profile, stacks: StackTable) -> tuple[StackTable, Column]:
    """A row of system code becomes a twin of the application's row above it, so that every report adds the two up.

    For each metric, `charged_NAME` is added: the part of it that was moved.
    """
    own = in_application(collection, profile)[stacks.location]
    payer = nearest(stacks.parent, own)
    moved = in_system(collection, profile)[stacks.location] & (payer != NONE)
    doorway = nearest(stacks.parent, ~own & of_parent(stacks.parent, own))
    charged = charged_to(stacks, np.where(moved, payer, np.arange(len(stacks))))
    charged.metrics = stacks.metrics | {f"charged_{name}": column * moved for name, column in stacks.metrics.items()}
    return charged, np.where(moved, symbols_of(profile)[stacks.location[doorway]], NONE)
