"""The flat, tree and callers reports on counted calls."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.causes import cause_columns, with_cause
from pex.analysis.listing.code import IMPORT_FRAMES, NO_CODE, Codes
from pex.analysis.listing.listing import Listing, Priority
from pex.analysis.listing.owners import Owners
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window, of_window
from pex.analysis.stacks import figures
from pex.analysis.stacks.callers import caller_rows, with_level
from pex.analysis.stacks.flat import flat_rows
from pex.analysis.stacks.latency import PERCENTILES, latency_fields, shown_latencies
from pex.analysis.stacks.margins import MARGIN_OF
from pex.analysis.stacks.requests import calls_for_report
from pex.analysis.stacks.selection import Grouped, StackSelection
from pex.analysis.stacks.totals import measured, real_symbols
from pex.analysis.stacks.tree import tree_rows
from pex.analysis.stacks.window import ONLY_ELAPSED, calls_within
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.metrics import CALL_COUNTS, ELAPSED, ERROR_METRICS, WAIT_CAUSES

_NO_LATENCY = "only the timed calls of a single procedure have a latency, and no row here has one"
_NOT_MEASURED = "the collection does not have it. Collect again"
_NOT_IN_WINDOW = "a window has only calls and elapsed time. Leave out --from and --to"


def select_calls(collection: Collection, query: Query) -> StackSelection:
    if window := Window.of(query):
        collection = calls_within(collection, window)
    collection = calls_for_report(collection, query)
    codes, tree = Codes.of(collection, query), collection.tree
    cumulated = measured(collection) + measured(collection, ERROR_METRICS)
    return StackSelection(
        collection=collection,
        query=query,
        level=codes.level,
        codes=codes,
        owners=Owners.of(collection, query),
        stacks=replace(tree, metrics={name: tree[name] for name in (*(m.name for m in CALL_COUNTS), *cumulated)}),
        pathless=collection.procedures,
        cumulated=cumulated,
        symbol=np.arange(len(collection.symbols)),
        matched=np.isin(codes.of_symbol, codes.of_symbol[codes.selected]),
        selected=codes.selected & real_symbols(collection),
    )


def stats_listing(collection: Collection, query: Query, *, cumulative: bool = True) -> Listing:
    """Without `cumulative`, a flat report has only the rows' own figures."""
    calls = select_calls(collection, query)
    if query.view == "tree":
        first_screen = query.brief and ELAPSED.name in calls.cumulated
        return _listing(calls, tree_rows(calls, first_screen=first_screen), other_time=True)
    rows, whole_owners = flat_rows(calls, cumulative=cumulative), query.by_owner_alone and not query.match
    if whole_owners:
        rows.totals = replace(rows.totals, cumulative=rows.totals.own, exact=np.ones_like(rows.totals.exact))
    return _listing(calls, rows, other_time=cumulative and not whole_owners)


def callers_listing(collection: Collection, query: Query) -> Listing:
    calls = select_calls(collection, with_level(query))
    listing = _listing(calls, caller_rows(calls), other_time=False)
    notes = (
        ["Calls of the import machinery are left out."] if calls.codes.import_frames.any() and not query.match else []
    )
    return replace(listing, subjects=(calls.level, "caller"), urgent=None, notes=listing.notes + notes)


def _listing(calls: StackSelection, rows: Grouped, *, other_time: bool) -> Listing:
    collection, query, owners = calls.collection, calls.query, calls.owners
    is_tree, prefix = rows.view == "tree", "inline_" if rows.view == "flat" else "cum_"
    is_procedure = (rows.code != NO_CODE) & (rows.code != IMPORT_FRAMES) & (calls.level == "procedure")
    finished = rows.totals.own["calls"] - rows.totals.own["unfinished"]
    fields = figures.call_fields(collection, rows) | latency_fields(rows.totals.latencies, finished, is_procedure)
    is_exact = rows.totals.exact[rows.code != IMPORT_FRAMES].all()
    window = Window.of(query)
    stand_ins = owners.without_calls() if query.by_owner_alone and not (query.match or query.forbid or window) else {}
    if stand_ins:
        fields = figures.with_usage_rows(fields, list(stand_ins.values()))
        rows.owner, rows.code = np.append(rows.owner, list(stand_ins)), np.append(rows.code, [NO_CODE] * len(stand_ins))
        if rows.parent is not None:
            rows.parent, rows.landmarks = np.append(rows.parent, [NONE] * len(stand_ins)), rows.code == NO_CODE
    shown = figures.shown_figures(collection, query, fields, prefix, other_time=other_time)
    if query.match or (query.sort or "").removesuffix("_us") + "_us" in PERCENTILES:
        shown += shown_latencies(Priority.LOW if query.match else Priority.HIGH)
    if not (is_tree or query.by_owner_alone) and (query.owner or owners.several):
        shown += figures.shown_owner(owners)
    causes = cause_columns(fields, prefix, WAIT_CAUSES)
    added_up, margins = owners.added_up(len(stand_ins)), MARGIN_OF.values()
    return Listing(
        title=rows.title + of_window(query),
        noun=rows.noun,
        fields={**calls.names(rows), **fields},
        default_sort=f"{prefix}elapsed_us",
        subjects=(calls.level if is_tree else rows.noun,),
        shown=with_cause(shown, f"{prefix}wait_us", causes),
        causes=causes,
        added_up=added_up,
        thread_time=bool(added_up),
        additive=figures.CUMULATIVE if is_tree else ("calls", "calls_made", *figures.INLINE),
        parent=rows.parent,
        section=rows.section,
        matched=rows.matched,
        landmarks=rows.landmarks,
        unlisted=rows.unlisted,
        unmeasured={name: _NOT_MEASURED for name in figures.BREAKDOWN if len(rows.code) and fields[name].total is None}
        | {
            name: _NO_LATENCY
            for name in PERCENTILES
            if len(rows.code) and name in fields and not np.any(fields[name].known)
        }
        | {name: "the collection has no margins" for name in margins if fields[name].total is None}
        | {name: _NOT_IN_WINDOW for name in (*figures.INLINE, *figures.CUMULATIVE) if window and "elapsed" not in name},
        urgent=None if collection.intact else fields["unfinished"].values > 0,
        warnings=[
            *calls.codes.warnings,
            *([] if is_exact else [figures.inexact_warning(collection)]),
            *owners.warnings(stand_ins),
            *(_window_warnings(collection, window) if window else []),
        ],
        is_of_window=window is not None,
        notes=[ONLY_ELAPSED] if window else [],
    )


def _window_warnings(collection: Collection, window: Window) -> list[str]:
    lost = [f"The trace lost {collection.lost:,} events. The calls and time among them are in no window."]
    return window.warnings(collection) + lost * bool(collection.lost)
