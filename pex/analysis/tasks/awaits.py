"""What tasks waited for: the program's own awaiting functions, and the library calls that they awaited."""

import numpy as np

from pex.analysis.listing.code import Codes
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.naming.own_code import ends_idle_path, module_bodies, own_symbols
from pex.analysis.query.query import Query
from pex.analysis.stacks.calls import select_calls
from pex.analysis.stacks.flat import code_keys
from pex.analysis.stacks.latency import latency_fields, shown_latencies
from pex.analysis.stacks.totals import grand_totals
from pex.analysis.tasks.frames import TaskFrames
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask, distinct, sum_by
from pex.model.forest import nearest, nearest_above, of_parent, over_subtrees, parents_within, path_ids
from pex.model.metrics import AWAIT, Unit
from pex.model.stacks import StackTable

_TITLE = "What tasks awaited"
_SHOWN = [
    TableColumn("cum_await_us", "await"),
    TableColumn("calls", "calls", hide_if_empty=True),
    *shown_latencies(Priority.MEDIUM)[:2],
]


def await_tree(collection: Collection, frames: TaskFrames) -> Listing:
    """Each task is a root, so that the rows add up. Of a library's frames, only one that ends a path is kept."""
    tree, codes = collection.tree, Codes.of(collection, Query())
    is_idle = ends_idle_path(collection.symbols, tree.parent, tree.location)
    own_await = np.where(is_idle | _waits_for_own_tasks(tree, frames), 0, tree[AWAIT.name])
    cum_await = over_subtrees(frames.parent, own_await)
    is_own = frames.is_own & (cum_await > 0)
    if (in_functions := is_own & ~module_bodies(collection)[tree.location]).any():
        is_own = in_functions  # A script's main greenlet only waits for the others.
    leads_to_own = over_subtrees(frames.parent, is_own.astype(np.int64)) > 0
    is_kept = is_own | (of_parent(frames.parent, is_own) & ~leads_to_own & (cum_await > 0))
    rows = np.flatnonzero(is_kept)
    code = codes.of_symbol[tree.location[rows]]
    node, first, parent = path_ids(parents_within(nearest_above(frames.parent, is_kept), rows), distinct(code)[1])
    group = np.full(len(tree), NONE)
    group[rows] = node
    awaited, calls, unfinished = (
        sum_by(node, column[rows], len(first)) for column in (cum_await, tree["calls"], tree["unfinished"])
    )
    fields = codes.fields(code[first]) | latency_fields(tree.latencies.regrouped(group), calls - unfinished)
    listing = _listing(fields, awaited, calls, int(awaited[parent == NONE].sum()))
    listing.parent, listing.additive, listing.landmarks = parent, ("cum_await_us",), np.ones(len(parent), bool)
    return listing


def _waits_for_own_tasks(tree: StackTable, frames: TaskFrames) -> Mask:
    """The rows in a library that runs the program's code as a task, as a middleware does. That task tells more."""
    is_first = (frames.parent == NONE) & (tree.parent != NONE)
    has_own = over_subtrees(frames.parent, frames.is_own.astype(np.int64)) > 0
    starts_own = np.isin(np.arange(len(tree)), tree.parent[is_first & has_own]) & ~frames.is_own
    return np.append(starts_own, False)[nearest(frames.parent, starts_own | frames.is_own)]


def await_list(collection: Collection) -> Listing:
    """For a collection with no paths, or too few."""
    calls = select_calls(collection, Query())
    totals = calls.add_up(*(table.location for table in calls.tables))
    awaiting = totals.key[(totals.cumulative[AWAIT.name] > 0) & ~module_bodies(collection)[totals.key]]
    wanted = own_symbols(collection, awaiting) & np.isin(np.arange(len(collection.symbols)), awaiting)
    totals = calls.add_up(*(code_keys(calls, each, calls.code, wanted) for each in calls.tables))
    fields = calls.code_fields(totals.key // len(calls.owners.entries))
    fields |= latency_fields(totals.latencies, totals.own["calls"] - totals.own["unfinished"])
    return _listing(fields, totals.cumulative[AWAIT.name], totals.own["calls"], grand_totals(collection)[AWAIT.name])


def _listing(fields: Fields, awaited: Column, calls: Column, total: int) -> Listing:
    figures = {"cum_await_us": Field(awaited, Unit.NANOSECONDS, total=total), "calls": Field(calls, Unit.COUNT)}
    return Listing(
        _TITLE,
        "procedure",
        fields | figures,
        "cum_await_us",
        ("procedure",),
        _SHOWN,
        meanings={"cum_await_us": "suspended, over all tasks"},
    )
