"""Sorts and trims a listing as the query asks, whatever its type."""

import numpy as np

from pex.analysis.listing.arrange_tree import arrange_tree
from pex.analysis.listing.folds import Fold, share_of_total, with_folds
from pex.analysis.listing.listing import Listing, Report
from pex.analysis.listing.rows import Field, Rows
from pex.analysis.query.columns import find_column
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.errors import PexError

APPENDIX_ROWS = 5
_URGENT_ROWS = 5


def arrange(collection: Collection, listing: Listing, query: Query) -> Report:
    names = [*listing.fields, *["percent"] * listing.has_shares]
    sort = find_column("--sort", query.sort or listing.default_sort, names, listing.default_sort)
    if sort == "percent":
        sort = listing.default_sort
    if query.sort and sort in listing.unmeasured:
        raise PexError(f"--sort {query.sort} has no figures to go by: {listing.unmeasured[sort]}.")
    ranked_by = sort if listing.fields[sort].total is not None else listing.default_sort
    if listing.parent is not None:
        names.insert(0, "depth")
    columns = chosen_columns(query, names, listing.default_sort)

    arrange_rows = _arrange_flat if listing.parent is None else arrange_tree
    rows, omitted = arrange_rows(listing, query, listing.fields[sort], ranked_by)
    if listing.has_shares:
        rows = Rows({**rows.fields, "percent": share_of_total(rows.fields[ranked_by])}, rows.order)
    return Report(collection, listing, rows, ranked_by, columns, omitted)


def chosen_columns(query: Query, names: list[str], default_sort: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(find_column("--columns", word, names, default_sort) for word in query.columns))


def _arrange_flat(listing: Listing, query: Query, sort: Field, ranked_by: str) -> tuple[Rows, int]:
    rank = listing.fields[ranked_by]
    everything = np.lexsort((rank.sort_key(), sort.sort_key()))
    if listing.default_order is not None and not query.sort:
        everything = listing.default_order
    order = everything
    if query.min_percent:
        order = order[rank.values[order] * 100.0 >= query.min_percent * (rank.total or 0)]
    if query.top is not None:
        order = order[: query.top]
    elif query.folds and query.min_percent is None and query.screen:
        is_long = len(order) > query.screen + 1
        if listing.slight is not None and sort.total is not None and (is_long or query.brief):
            is_shown = ~listing.slight[order] | (order == order[:1])
            order = order[is_shown] if np.count_nonzero(~is_shown) > 1 else order
        if is_long:
            order, rest = np.split(order, [query.screen])
            if listing.urgent is not None:
                order = np.append(order, rest[listing.urgent[rest]][:_URGENT_ROWS])
    omitted = len(everything) - len(order)
    if not (query.folds and omitted):
        return Rows(listing.fields, order), omitted
    rest = np.setdiff1d(everything, order, assume_unique=True)
    fields = with_folds(listing, np.append(order, NONE), {len(order): Fold("siblings", rest)})
    return Rows(fields, np.arange(len(order) + 1)), omitted
