"""The callers report: a row for each procedure and each of its callers."""

import numpy as np

from pex.analysis.listing.listing import Listing
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Field
from pex.analysis.naming.code import FOLDED, MACHINERY, NO_CODE, Codes, caller_fields
from pex.analysis.query.query import Query
from pex.analysis.stacks import figures
from pex.analysis.stacks.totals import add_up, grand_totals
from pex.model.calls import Calls
from pex.model.collection import Collection
from pex.model.columns import NONE, Column


def callers_listing(collection: Collection, query: Query) -> Listing:
    """On a flat collection, as --forbid may ask for, every caller is absent."""
    codes, owners = Codes.of(collection, query), Owners.of(collection, query)
    tree, table = collection.tree, collection.procedures
    code_of = codes.with_machinery_as_one
    shape = (len(owners.entries), len(codes.entries), len(codes.entries))

    def keys(part: Calls, caller: Column) -> Column:
        code = code_of[part.symbol]
        key = np.ravel_multi_index((owners.of_thread[part.thread], code, caller), shape)
        return np.where(codes.selected[part.symbol] & (code != MACHINERY), key, NONE)

    tree_callers = np.where(tree.parent == NONE, NO_CODE, code_of[tree.symbol[tree.parent]])
    table_callers = np.full(len(table), FOLDED if collection.hierarchical else NO_CODE)
    sums = add_up(collection, keys(tree, tree_callers), keys(table, table_callers))
    owner, code, caller = np.unravel_index(sums.key, shape)

    totals = grand_totals(collection)
    fields = {
        **figures.count_fields(totals, sums.calls, sums.calls_made),
        **figures.metric_fields(totals, "inline_", sums.inline, len(code)),
        **figures.metric_fields(totals, "cum_", sums.cumulative, len(code), sums.exact | collection.hierarchical),
        "unfinished": Field(sums.unfinished),
    }
    shown = figures.shown_figures(collection, query, fields, "cum_", other_time=False)
    if query.owner or owners.several:
        shown += figures.shown_owner(owners)
    return Listing(
        title="Callers",
        noun="pair",
        fields={
            **codes.fields(code),
            **caller_fields(codes.fields(caller)),
            **owners.fields(owner),
            **fields,
        },
        default_sort="cum_elapsed_us",
        subjects=(codes.level, "caller"),
        shown=shown,
        added_up=owners.added_up(),
        thread_time=bool(owners.added_up()),
        additive=("calls", "calls_made", *figures.INLINE),
        warnings=[
            *codes.warnings,
            *([] if sums.exact.all() else [figures.inexact_warning(collection)]),
            *owners.warnings({}),
        ],
        notes=["Calls of the import machinery are left out."] if codes.machinery.any() and not query.match else [],
    )
