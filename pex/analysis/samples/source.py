"""Annotated listings: every line of the hot procedures, with its samples."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.arrange import arrange, chosen_columns
from pex.analysis.listing.listing import BAR, Priority, Report, TableColumn
from pex.analysis.listing.rows import Field, Rows
from pex.analysis.query.query import OWNERS, Query
from pex.analysis.samples.columns import sample_listing
from pex.analysis.samples.selection import SampleSelection, ranked
from pex.analysis.samples.source_lines import SourceLines
from pex.analysis.stacks.flat import code_keys, rows_by_code
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.metrics import WAIT_SAMPLES, Unit
from pex.model.stacks import any_figure

_MOST_PROCEDURES = 5
_HOT_SHARE = 0.02
"""For a person, the share of a metric, or for waits of all time, that earns a procedure its listing."""
_NEEDS = {BAR: Priority.ALWAYS, "charged_samples": Priority.MEDIUM}


def source_report(collection: Collection, query: Query) -> Report:
    """The options that sort and trim choose procedures. Each has all its lines, in order."""
    owner = [query.owner] if query.owner else []
    selection = SampleSelection.of(collection, replace(query, by=(*owner, "statement")))
    hot, ranked_by, omitted = _hot_procedures(selection, selection.regions.at("procedure"))
    lines = SourceLines.of(selection, selection.regions, hot)
    listing = sample_listing(selection, replace(lines.rows, title="Source", noun="procedure"))
    fields = listing.fields
    called = []
    if not selection.profile.whole_stacks and not query.charge_back:  # There is no total to show what a line causes.
        fields["system_samples"] = _in_system_code(selection, lines.of_location, lines.rows.totals.key)
        called = [TableColumn("system_samples", "in system", Priority.HIGH, hide_if_empty=True)]

    figures = [shown for shown in listing.shown if shown.name not in ("margin", "pid", "tid", *OWNERS)]
    listing = replace(
        listing,
        subjects=("source",),
        shown=[
            *(replace(shown, priority=_NEEDS.get(shown.name, shown.priority)) for shown in figures),
            *called,
            TableColumn(
                "cum_wait_samples",
                "total wait",
                Priority.LOW if query.charge_back else Priority.HIGH,
                hide_if_empty=True,
            ),
            TableColumn("line", "line"),
        ],
        if_empty=listing.if_empty or "No sampled procedure has known statements.",
        is_source=True,
    )
    columns = chosen_columns(query, list(fields), listing.default_sort)
    rows = Rows(fields, np.arange(len(listing)))
    return Report(collection, listing, rows, ranked_by, columns, omitted, parts=lines.parts(fields))


def _in_system_code(selection: SampleSelection, line_of_location: Column, lines: Column) -> Field:
    """The samples of the system code that each of these lines called."""
    payer = selection.payer
    is_paid = (payer != selection.stacks.location) & selection.in_system[selection.stacks.location]
    key = code_keys(selection, replace(selection.stacks, location=payer), line_of_location, selection.selected)
    totals = selection.add_up(np.where(is_paid, key, NONE), cumulative=False, also=lines)
    whole = int(selection.stacks["samples"].sum())
    return Field(totals.own["samples"][np.searchsorted(totals.key, lines)], Unit.COUNT, total=whole)


def _hot_procedures(selection: SampleSelection, procedure: Column) -> tuple[Rows, str, int]:
    """The procedures with known lines, ranked, the column that ranks them, and how many were left out.

    A procedure that only calls is listed if --match names it, or if stacks show that it called system code, which has
    no listing to show the time. A person is spared the system's procedures that have no text.
    """
    query, stacks = selection.query, selection.stacks
    sources, needs_text = selection.profile.sources, query.folds and not query.match and not query.ranges
    is_listable = [
        location.source is not None and bool(sources[location.source].lines)
        if location.is_system and needs_text
        else location.line is not None
        for location in selection.profile.locations
    ]
    has_lines = np.isin(procedure, procedure[is_listable])
    wanted = selection.selected & has_lines
    totals = selection.add_up(code_keys(selection, stacks, procedure, wanted))
    payer = np.where(has_lines[stacks.location], stacks.location, selection.payer)
    paid_key = code_keys(selection, replace(stacks, location=payer), procedure, wanted)
    paid = selection.add_up(paid_key, cumulative=False, also=totals.key).own
    kept = ranked(totals, any_figure((totals.cumulative or totals.own) if query.match else paid, len(totals.key)))
    listing = sample_listing(selection, rows_by_code(selection, totals.take(kept)))
    report = arrange(selection.collection, listing, replace(query, screen=None, columns=()))
    order = report.rows.order
    if query.folds and query.top is None and query.min_percent is None:
        wait = paid["wait_samples"][kept][order]
        names = [metric.name for metric in selection.profile.metrics if metric is not WAIT_SAMPLES]
        busy = np.any([paid[name][kept][order] >= max(1, _HOT_SHARE * stacks[name].sum()) for name in names], axis=0)
        idle = wait >= max(1, _HOT_SHARE * (stacks["samples"].sum() + stacks["wait_samples"].sum()))
        large = busy | idle | bool(query.match or not np.any(busy | idle))
        order = order[large & ((np.cumsum(large) <= _MOST_PROCEDURES) | (idle & (wait == wait.max(initial=0))))]
    return Rows(report.rows.fields, order), report.ranked_by, len(kept) - len(order)
