"""The flat report on samples: a row for each job, thread, piece of code or range."""

import numpy as np

from pex.analysis.listing.listing import Listing
from pex.analysis.listing.rows import Fields
from pex.analysis.naming.code import MACHINERY, NO_CODE
from pex.analysis.samples.columns import of_ranges, sample_listing
from pex.analysis.samples.locations import in_system
from pex.analysis.samples.scope import Scope
from pex.analysis.samples.tally import Tally
from pex.model.columns import NONE, Column, Mask
from pex.model.words import plural


def flat_listing(scope: Scope) -> Listing:
    subject = str(scope.query.owner) if scope.query.by_owner_alone else scope.level
    if scope.level == "range":
        tally = _by_range(scope)
    else:
        site = np.full(len(scope.selected), NO_CODE) if scope.query.by_owner_alone else scope.site_of_location()
        tally = Tally.of(scope, keys(scope, site, scope.selected))
        # A caller's address is that of some byte of its call, so it is no instruction to list.
        own = scope.level == "instruction"
        counts = tally.samples + tally.wait_samples if own else tally.cum_samples + tally.cum_wait_samples
        if scope.query.charge_back:  # System code that has given all its samples away would only crowd the list.
            applications = site[~in_system(scope.collection, scope.profile)]
            is_own = np.isin(tally.key // len(scope.owners.entries), applications)
            counts = np.where(is_own, counts, tally.samples + tally.wait_samples)
        tally = tally.take(tally.ranked(counts > 0))
    return sample_listing(scope, keyed_fields(scope, tally), plural(subject).capitalize() + of_ranges(scope), subject)


def keys(scope: Scope, site: Column, wanted: Mask, location: Column | None = None) -> Column:
    """For each row of the stacks, its site and owner as one number.

    `site` and `wanted` have an entry for each location. `location` can give the rows other locations than their own.
    """
    location = scope.stacks.location if location is None else location
    return np.where(wanted[location], site[location] * len(scope.owners.entries) + scope.owner, NONE)


def keyed_fields(scope: Scope, tally: Tally) -> Fields:
    """The columns of a tally by `keys`."""
    site, owner = np.divmod(tally.key, len(scope.owners.entries))
    figures = tally.columns(scope, has_cumulative=site != MACHINERY)
    return {**scope.sites.fields(site), **scope.owners.fields(owner), **figures}


def _by_range(scope: Scope) -> Tally:
    """Ranges may overlap, so each is added up alone. One without samples has a row too, which belongs to nobody."""
    parts, count = [], len(scope.owners.entries)
    for each in scope.ranges:
        site = scope.sites.of_range(each)
        key = keys(scope, np.full(len(each.holds), site), each.holds & scope.selected)
        tally = Tally.of(scope, key, also=[(site + 1) * count - 1])
        rows = np.flatnonzero(tally.cum_samples + tally.cum_wait_samples)
        parts.append(tally.take(rows if len(rows) else np.array([-1])))
    return Tally.joined(parts)
