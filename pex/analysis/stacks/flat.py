"""The flat report: a row for each procedure, module, program, job or thread."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.listing import Listing
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Field
from pex.analysis.naming.code import MACHINERY, NO_CODE, Codes
from pex.analysis.query.query import Query
from pex.analysis.stacks import figures
from pex.analysis.stacks.totals import add_up, grand_totals
from pex.model.calls import Calls
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.words import plural


def flat_listing(collection: Collection, query: Query, *, cumulative: bool = True) -> Listing:
    codes, owners = Codes.of(collection, query), Owners.of(collection, query)
    code_of = np.full(len(collection.symbols), NO_CODE) if query.by_owner_alone else codes.with_machinery_as_one
    whole_owners = query.by_owner_alone and not query.match

    def keys(part: Calls) -> Column:
        key = owners.of_thread[part.thread] * len(codes.entries) + code_of[part.symbol]
        return np.where(codes.selected[part.symbol], key, NONE)

    sums = add_up(collection, keys(collection.tree), keys(collection.procedures), cumulative=cumulative)
    if whole_owners:
        sums = replace(sums, cumulative=sums.inline, exact=np.ones_like(sums.exact))
    owner, code = np.divmod(sums.key, len(codes.entries))
    real = code != MACHINERY
    totals = grand_totals(collection)
    fields = {
        **figures.count_fields(totals, sums.calls, sums.calls_made),
        **figures.metric_fields(totals, "inline_", sums.inline, len(code)),
        **figures.metric_fields(
            totals, "cum_", sums.cumulative, len(code), real & (sums.exact | collection.hierarchical)
        ),
        "unfinished": Field(sums.unfinished),
    }
    warnings = codes.warnings + ([] if sums.exact[real].all() else [figures.inexact_warning(collection)])

    stand_ins = owners.without_calls() if whole_owners else {}
    if stand_ins:
        fields = figures.with_usage_rows(fields, list(stand_ins.values()))
        owner, code = np.append(owner, list(stand_ins)), np.append(code, [NO_CODE] * len(stand_ins))

    subject = str(query.owner) if query.by_owner_alone else codes.level
    shown = figures.shown_figures(collection, query, fields, "inline_", other_time=cumulative and not whole_owners)
    if not query.by_owner_alone and (query.owner or owners.several):
        shown += figures.shown_owner(owners)
    added_up = owners.added_up(len(stand_ins))
    return Listing(
        title=plural(subject).capitalize(),
        noun=subject,
        fields={**codes.fields(code), **owners.fields(owner), **fields},
        default_sort="inline_elapsed_us",
        subjects=(subject,),
        shown=shown,
        added_up=added_up,
        thread_time=bool(added_up),
        additive=("calls", "calls_made", *figures.INLINE),
        urgent=None if collection.complete else fields["unfinished"].values > 0,
        warnings=warnings + owners.warnings(stand_ins),
    )
