"""What every report on a profile starts from: its stacks, and the part of them that the query asks about."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from pex.analysis.listing.owners import Owners
from pex.analysis.naming.code import MACHINERY, Codes
from pex.analysis.query.query import Query
from pex.analysis.samples.code_levels import WITHIN_PROCEDURES, Sites
from pex.analysis.samples.locations import in_application, in_system, of_kind, symbols_of
from pex.analysis.samples.ranges import Range, cut_panes, find_ranges
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.forest import Walk, nearest, of_parent
from pex.model.patterns import matches
from pex.model.profile import Profile, Stacks
from pex.model.symbol import SymbolKind


@dataclass
class Scope:
    collection: Collection
    profile: Profile
    query: Query
    level: str
    stacks: Stacks
    """Row for row those of the profile, but charged back if that was asked for, and with nothing below a miss."""
    through: Column
    """For each row that was charged back, the symbol by which it left the application. NONE for the others."""
    owners: Owners
    sites: Sites
    ranges: list[Range]
    missed: Mask
    """Like the masks below, this has an entry for each location."""
    matched: Mask
    machinery: Mask
    warnings: list[str]
    """Of a pattern that fits nothing."""

    @classmethod
    def of(cls, collection: Collection, query: Query) -> "Scope":
        profile = collection.profile
        assert profile is not None
        level, symbol = query.level or "procedure", symbols_of(profile)
        named_by = level if level in ("program", "module", "class") else "procedure"
        codes = Codes.of(collection, replace(query, by=(named_by,)))
        matched = codes.selected[symbol]
        if query.match and level in WITHIN_PROCEDURES:
            names = {location.paragraph for location in profile.locations} - {""}
            fitting = {name for name in names if any(matches(pattern, name) for pattern in query.match)}
            matched |= np.array([location.paragraph in fitting for location in profile.locations], bool)
        stacks, through = profile.stacks, np.full(len(profile.stacks), NONE)
        if query.charge_back:
            stacks, through = _charged_back(collection, profile)
        missed = of_kind(collection, profile, SymbolKind.MISSED)
        return cls(
            collection=collection,
            profile=profile,
            query=query,
            level=level,
            stacks=replace(stacks, parent=_past(stacks.parent, missed[stacks.location])),
            through=through,
            owners=Owners.of(collection, query),
            sites=Sites(collection, profile),
            ranges=find_ranges(profile, query.ranges),
            missed=missed,
            matched=matched,
            machinery=codes.machinery[symbol],
            warnings=[] if matched.any() else codes.warnings,
        )

    @cached_property
    def in_ranges(self) -> Mask:
        """For each location. With no ranges, all are."""
        if not self.ranges:
            return np.ones(len(self.profile.locations), bool)
        return reduce(np.logical_or, (each.holds for each in self.ranges))

    @cached_property
    def selected(self) -> Mask:
        """The locations that make rows. A miss belongs to its job and thread, but is no code."""
        whole_owners = self.query.by_owner_alone and not self.query.match
        return self.matched & self.in_ranges & (whole_owners | ~self.missed)

    @cached_property
    def owner(self) -> Column:
        """For each row of the stacks, its entry in `owners`."""
        return self.owners.of_thread[self.stacks.thread]

    @cached_property
    def walk(self) -> Walk:
        return Walk.of(self.stacks.parent)

    def site_of_location(self) -> Column:
        """At the query's level, with the import machinery as one site if it is to be folded."""
        return np.where(self.machinery, MACHINERY, self.sites.at(self.level))

    def cautions(self) -> list[str]:
        """What any report says about the query itself."""
        found = cut_panes(self.profile, self.ranges) + self.owners.warnings({}, "Samples")
        if self.level == "paragraph" and not any(location.paragraph for location in self.profile.locations):
            found.append(
                "No COBOL paragraph is known, so rows are procedures. Paragraphs need a program built with `cobc -g`."
            )
        return found


def _past(parent: Column, skipped: Mask) -> Column:
    """Each row's nearest ancestor that is not skipped."""
    return np.append(nearest(parent, ~skipped), NONE)[parent] if skipped.any() else parent


def _charged_back(collection: Collection, profile: Profile) -> tuple[Stacks, Column]:
    """A row of system code becomes a twin of the application's row above it, so that every report adds the two up."""
    stacks = profile.stacks
    own = in_application(collection, profile)[stacks.location]
    payer = nearest(stacks.parent, own)
    moved = in_system(collection, profile)[stacks.location] & (payer != NONE)
    doorway = nearest(stacks.parent, ~own & of_parent(stacks.parent, own))
    twin = np.where(moved, payer, np.arange(len(stacks)))
    charged = replace(stacks, location=stacks.location[twin], parent=_past(stacks.parent, moved)[twin])
    return charged, np.where(moved, symbols_of(profile)[stacks.location[doorway]], NONE)
