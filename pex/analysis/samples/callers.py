"""The callers report on a job profile: a row for each piece of code and each of its callers."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.listing import Listing
from pex.analysis.listing.rows import Field
from pex.analysis.naming.code import MACHINERY, NO_CODE, caller_fields
from pex.analysis.query.query import Query
from pex.analysis.samples.columns import of_ranges, sample_listing
from pex.analysis.samples.scope import Scope
from pex.analysis.samples.tally import Tally
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.errors import PexError
from pex.model.metrics import Unit


def callers_listing(collection: Collection, query: Query) -> Listing:
    scope = Scope.of(collection, replace(query, by=(*query.by, query.level or "procedure")))
    if not scope.profile.whole_stacks:
        raise PexError(
            f"{collection.name} is a program profile: it keeps no stacks, so it does not know who called whom. For "
            f'callers, collect again with prftype = "*JOB", as in `pex run ALLJOBPROF -- '
            f"{collection.command or 'COMMAND'}`."
        )
    stacks = scope.stacks
    site = scope.site_of_location()[stacks.location]
    shape = (len(scope.owners.entries), len(scope.sites.entries), len(scope.sites.entries))
    key = np.ravel_multi_index((scope.owner, site, np.append(site, NO_CODE)[stacks.parent]), shape)
    tally = Tally.of(scope, np.where(scope.selected[stacks.location] & (site != MACHINERY), key, NONE))
    tally = tally.take(tally.ranked(tally.cum_samples + tally.cum_wait_samples > 0))
    owner, site, caller = np.unravel_index(tally.key, shape)

    def time(counts: Column, *totals: Column) -> Field:
        interval = float(scope.profile.interval_ns)
        return Field(counts * interval, Unit.NANOSECONDS, total=int(sum(each.sum() for each in totals) * interval))

    fields = {
        **scope.sites.fields(site),
        **caller_fields(scope.sites.fields(caller)),
        **scope.owners.fields(owner),
        **tally.columns(scope, by_cumulative=True),
        "calls": Field.absent(len(site), Unit.COUNT),
        "cum_elapsed_us": time(tally.cum_samples + tally.cum_wait_samples, stacks.samples, stacks.wait_samples),
        "cum_cpu_us": time(tally.cum_samples, stacks.samples),
    }
    listing = sample_listing(scope, fields, f"Callers{of_ranges(scope)}", "pair", by_cumulative=True)
    return replace(listing, subjects=(scope.level, "caller"), additive=("samples", "wait_samples"))
