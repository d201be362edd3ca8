"""The flat, tree, callers and source reports on the heap."""

from dataclasses import replace

import numpy as np

from pex.analysis.events.selection import Selection
from pex.analysis.heap.keepers import keeper_field
from pex.analysis.heap.margins import MARGINS, MOST_MISSED, margin_field
from pex.analysis.heap.options import figure_named
from pex.analysis.heap.selection import HeapSelection, largest_first
from pex.analysis.listing.arrange import arrange, chosen_columns
from pex.analysis.listing.code import IMPORT_FRAMES
from pex.analysis.listing.listing import Listing, Priority, Report, TableColumn
from pex.analysis.listing.rows import Field, Fields, Rows
from pex.analysis.query.query import OWNERS, Query
from pex.analysis.query.window import of_window
from pex.analysis.samples.columns import subjects
from pex.analysis.samples.source_lines import SourceLines
from pex.analysis.stacks.callers import caller_rows, with_level
from pex.analysis.stacks.charging import through_field
from pex.analysis.stacks.figures import shown_owner
from pex.analysis.stacks.flat import code_keys, flat_rows, rows_by_code
from pex.analysis.stacks.selection import Grouped
from pex.analysis.stacks.tree import tree_rows
from pex.model.collection import Collection
from pex.model.columns import Column
from pex.model.events.kinds import EventKind
from pex.model.metrics import HEAP_METRICS, Unit
from pex.model.stacks import any_figure

_NOTABLE_SHARE = 0.05
_SLIGHT_SHARES = {"peak_bytes": 0.001, "unfreed_bytes": 0.001, "bytes": 0.01, "mapped_bytes": 0.01}
"""A row that is below all of these is folded."""
KEEPERS = {"peak_bytes": "peak_caller", "unfreed_bytes": "unfreed_caller"}
_MOST_PROCEDURES = 5
_SHOWN = (
    TableColumn("peak_bytes", "at peak", Priority.HIGH),
    TableColumn("unfreed_bytes", "never freed"),
    TableColumn("unfreed_blocks", "blocks", Priority.LOW, hide_if_empty=True),
    TableColumn("bytes", "allocated", Priority.HIGH),
    TableColumn("allocations", "allocations", Priority.MEDIUM),
    TableColumn("mapped_bytes", "mapped", Priority.MEDIUM, hide_if_empty=True),
    TableColumn("still_mapped_bytes", "still mapped", Priority.LOW, hide_if_empty=True),
)
_MEANINGS = {
    "peak_bytes": "at the peak",
    "unfreed_bytes": "never freed",
    "unfreed_blocks": "blocks never freed",
    "bytes": "allocated",
    "mapped_bytes": "mapped",
    "still_mapped_bytes": "still mapped",
}
CHARGED = "A row takes in the libraries and allocation wrappers that it called."
PAGES = "Bytes without allocations are resident pages: the total is measured, and its split is estimated."


def heap_listing(collection: Collection, query: Query) -> Listing:
    if query.callers:
        selection = HeapSelection.of(collection, with_level(query))
        listing = _listing(selection, replace(caller_rows(selection), title="Heap by caller"))
        return replace(listing, subjects=(listing.subjects[0], "caller"), urgent=None)
    selection = HeapSelection.of(collection, query)
    if query.view == "tree":
        return _listing(selection, replace(tree_rows(selection), title="Heap by call path"))
    return flat_listing(selection)


def flat_listing(selection: HeapSelection) -> Listing:
    query = selection.query
    named = filter(None, (None if query.by_owner_alone else selection.level, query.owner))
    rows = replace(flat_rows(selection), title=f"Heap by {' and '.join(named)}")
    listing = _listing(selection, rows)
    if not query.charge_back or query.by_owner_alone or "peak_bytes" in listing.unmeasured:
        return listing
    key = code_keys(selection, selection.stacks, selection.code, selection.selected)
    at_peak, left = (keeper_field(selection, key, rows.totals.key, selection.stacks[name]) for name in KEEPERS)
    fields = listing.fields | dict(zip(KEEPERS.values(), (at_peak, left), strict=True))
    large = np.flatnonzero(np.asarray(listing.urgent))
    is_news = any(row["peak_caller"] not in (None, row["unfreed_caller"]) for row in Rows(fields, large))
    shown = [*[TableColumn("peak_caller", "held for")] * is_news, TableColumn("unfreed_caller", "left for")]
    order = _most_held_first(fields) if query.folds else None
    return replace(listing, fields=fields, shown=[*listing.shown, *shown], default_order=order)


def _most_held_first(fields: Fields) -> Column:
    """The rows that held much, at the peak or at the end, and then the others by what they allocated."""
    held = np.maximum(fields["peak_bytes"].values, fields["unfreed_bytes"].values)
    is_much = held >= _SLIGHT_SHARES["peak_bytes"] * (fields["peak_bytes"].total or 0)
    return np.lexsort((-fields["bytes"].values, -held * is_much))


def heap_source_report(collection: Collection, query: Query) -> Report:
    """The options that sort and trim choose procedures. Each has all its lines, in order."""
    selection = HeapSelection.of(collection, replace(query, by=(*filter(None, [query.owner]), "statement")))
    procedure = selection.regions.at("procedure")
    has_lines = np.isin(procedure, procedure[[each.line is not None for each in selection.heap.locations]])
    totals = selection.add_up(code_keys(selection, selection.stacks, procedure, selection.selected & has_lines))
    figures = totals.cumulative if query.match else totals.own
    procedures = rows_by_code(selection, totals.take(largest_first(figures, any_figure(figures, len(totals.key)))))
    ranking = _listing(selection, procedures)
    hot = arrange(collection, ranking, replace(query, screen=None, columns=()))
    order = hot.rows.order
    if query.folds and query.top is None and query.min_percent is None:
        is_large = np.asarray(ranking.urgent)[order] | bool(query.match) | (np.arange(len(order)) == 0)
        order = order[is_large][:_MOST_PROCEDURES]
    lines = SourceLines.of(selection, selection.regions, Rows(hot.rows.fields, order))
    listing = _listing(selection, replace(lines.rows, title="Heap by source line", noun="procedure"))
    below = [each for each in _SHOWN[:2] if each.name not in listing.unmeasured]
    listing = replace(
        listing,
        subjects=("source",),
        has_shares=False,
        base="Each total takes in the procedures that the line called.",
        shown=[
            *(each for each in listing.shown if each.name not in ("pid", "tid", *OWNERS)),
            *(TableColumn(f"cum_{each.name}", f"total {each.title}", Priority.MEDIUM, True) for each in below),
            TableColumn("line", "line"),
        ],
        if_empty="No procedure that allocated has known lines. Compile with -g, and collect again.",
        is_source=True,
    )
    columns = chosen_columns(query, list(listing.fields), listing.default_sort)
    rows, omitted = Rows(listing.fields, np.arange(len(listing))), len(ranking) - len(order)
    return Report(collection, listing, rows, hot.ranked_by, columns, omitted, parts=lines.parts(listing.fields))


def _listing(selection: HeapSelection, rows: Grouped) -> Listing:
    query, prefix = selection.query, "" if rows.view == "flat" else "cum_"
    fields, stacks = selection.names(rows) | _figures(selection, rows), selection.stacks
    has_frees = "peak_bytes" in stacks.metrics
    missing = [metric.name for metric in HEAP_METRICS if metric.name not in stacks.metrics or not selection.is_measured]
    why = "it was not measured" if has_frees else "frees were not traced. Collect with MEMORY"
    least = _SLIGHT_SHARES | {figure_named(query.sort) or "peak_bytes": _SLIGHT_SHARES["peak_bytes"]}
    shares = {name: fields[prefix + name].values / (fields[prefix + name].total or 1) for name in least}
    is_slight = np.all([shares[name] < least[name] for name in least], axis=0)
    additive = [*(metric.column for metric in HEAP_METRICS), *MARGINS.values()]
    return Listing(
        title=rows.title + of_window(query),
        noun=rows.noun,
        fields=fields,
        default_sort=prefix + ("peak_bytes" if has_frees else "bytes"),
        subjects=subjects(selection, fields),
        shown=_shown(selection, rows, prefix),
        additive=tuple(prefix + name for name in additive if prefix + name in fields),
        parent=rows.parent,
        section=rows.section,
        matched=rows.matched,
        landmarks=rows.landmarks,
        urgent=np.max(list(shares.values()), axis=0) > _NOTABLE_SHARE,
        slight=None if query.match or (query.sort or "").startswith("cum") else is_slight,
        warnings=selection.warnings + selection.owners.warnings({}, "Allocations") + _doubts(selection) * has_frees,
        notes=_notes(selection),
        if_empty="No allocation was found." if selection.is_measured else "The heap was not measured.",
        unmeasured={start + name: why for name in missing for start in ("", "cum_")},
        meanings={start + name: words for name, words in _MEANINGS.items() for start in ("", "cum_")},
        summary=heading(selection),
    )


def _figures(selection: HeapSelection, rows: Grouped) -> Fields:
    fields, length = Fields(), len(rows.code)
    wholes = {name: int(column.sum()) for name, column in selection.stacks.metrics.items()}
    for prefix, figures in (("", rows.totals.own), ("cum_", rows.totals.cumulative)):
        is_flat = rows.view == "flat"
        known = rows.code != IMPORT_FRAMES if prefix and is_flat else np.ones(length, bool)
        totals = {name: int(each.sum()) for name, each in figures.items()} if is_flat and not prefix else wholes
        for metric in HEAP_METRICS:
            fields[prefix + metric.column] = (
                Field(figures[metric.name], metric.unit, known, total=totals[metric.name])
                if metric.name in figures
                else Field.absent(length, metric.unit)
            )
        for metric in (each for each in HEAP_METRICS if each.name in MARGINS):
            fields[prefix + MARGINS[metric.name]] = margin_field(selection.heap, metric, figures, length)
    if selection.query.charge_back:
        fields["charged_through"] = through_field(selection.collection.symbols, rows.totals.labels["through"])
    if rows.recursive is not None:
        fields["recursive"] = Field((rows.recursive > 0) & (rows.code != IMPORT_FRAMES))
    return fields


def _shown(selection: HeapSelection, rows: Grouped, prefix: str) -> list[TableColumn]:
    query, shown = selection.query, []
    ranking = figure_named((query.sort or "").removeprefix("cum_")) or "peak_bytes"
    for each in _SHOWN:
        shown.append(replace(each, name=prefix + each.name))
        if each.name == ranking and each.name in MARGINS:
            shown.append(TableColumn(prefix + MARGINS[each.name], "±"))
    if query.match and not (prefix or query.source or query.by_owner_alone):
        shown.append(TableColumn("cum_peak_bytes", "total at peak", Priority.HIGH))
    if query.charge_back and not (prefix or query.by_owner_alone):
        has_text = selection.level == "statement"  # It shows the call.
        shown.append(TableColumn("charged_through", "through", Priority.LOW if has_text else Priority.HIGH))
    if rows.view != "tree" and not query.by_owner_alone and (query.owner or selection.owners.several):
        shown += shown_owner(selection.owners)
    return shown


def _notes(selection: HeapSelection) -> list[str]:
    query = selection.query
    if not selection.is_measured:
        return []
    notes = [CHARGED] * (query.charge_back and not query.by_owner_alone)
    if every := selection.heap.sample_bytes:
        notes.append(f"Figures are estimates, from one sample in {every:,} bytes; ± is a 95% margin.")
    stacks = selection.stacks
    if "peak_bytes" in stacks.metrics:
        in_pages = int(stacks["peak_bytes"][stacks["allocations"] == 0].sum())
        notes += [PAGES] * (in_pages > _NOTABLE_SHARE * int(stacks["peak_bytes"].sum()))
    return notes


def heading(selection: HeapSelection) -> list[tuple[int, Unit, str]]:
    """The totals of all that the filters select."""
    collection, query = selection.collection, selection.query
    if not selection.is_measured:
        return []
    totals = {name: int(column.sum()) for name, column in selection.stacks.metrics.items()}
    names: list[str] = [name for name in ("peak_bytes", "unfreed_bytes", "bytes") if name in totals]
    names += ["mapped_bytes"] * bool(totals.get("mapped_bytes"))
    if interval := selection.heap.sample_bytes:
        if not any(totals[name] for name in names):
            return [(MOST_MISSED * interval, Unit.BYTES, "or less allocated, as no block was sampled")]
        names = [name for name in names if totals[name]]
    found = [(totals[name], Unit.BYTES, _MEANINGS[name]) for name in names]
    if not collection.trace:
        found.append((totals["allocations"], Unit.COUNT, "allocations"))
    elif query.screen and EventKind.GC in collection.trace.counts():
        events = Selection.of(collection, query)
        batches = events.in_window([EventKind.GC], events.window)
        times = (each.duration_ns[events.selected_stacks[each.stack]].clip(0).sum() for each in batches)
        found.append((int(sum(times)), Unit.NANOSECONDS, "in gc"))
    return found


def _doubts(selection: HeapSelection) -> list[str]:
    collection, doubts = selection.collection, []
    if collection.lost and selection.heap.is_replayed:
        doubts.append('The peak and "never freed" are uncertain: the lost events may have made or freed blocks.')
    if collection.origins:
        doubts.append("Peaks do not add up: the peak is that of the one merged collection in which it was highest.")
    if not collection.command:
        doubts.append("Blocks that a job had before it was joined are unknown, so the peak leaves them out.")
    if not all_exited(collection):
        doubts.append('A job was killed or is still running, so "never freed" takes in blocks that it was still using.')
    return doubts


def all_exited(collection: Collection) -> bool:
    return all(job.ended and job.signal is None for job in collection.jobs)
