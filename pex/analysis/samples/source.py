"""Annotated listings: every line of the hot procedures, with its samples."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.arrange import arrange, chosen_columns
from pex.analysis.listing.listing import BAR, Need, Part, Report, Shown
from pex.analysis.listing.rows import Field, Rows
from pex.analysis.query.query import OWNERS, Query
from pex.analysis.samples.code_levels import Site
from pex.analysis.samples.columns import of_ranges, sample_listing
from pex.analysis.samples.flat import keyed_fields, keys
from pex.analysis.samples.locations import in_system, paying_locations
from pex.analysis.samples.scope import Scope
from pex.analysis.samples.tally import Tally
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, empty_column
from pex.model.metrics import Unit

_MOST_PROCEDURES = 5
_HOT_SHARE = 0.02
"""For a person, the share of CPU time, or for waits of all time, that earns a procedure its listing."""
_NEEDS = {BAR: Need.ALWAYS, "charged_samples": Need.MEDIUM}
_Line = tuple[int | None, int | None]
"""A source file and a line of it."""


def source_report(collection: Collection, query: Query) -> Report:
    """The options that sort and trim choose procedures. Each has all its lines, in order."""
    owner = [query.owner] if query.owner else []
    scope = Scope.of(collection, replace(query, by=(*owner, "statement")))
    procedure, count = scope.sites.at("procedure"), len(scope.owners.entries)
    hot, omitted = _hot_procedures(scope, procedure)
    hot_keys = hot.fields["procedure"].values[hot.order] * count + hot.fields["pid"].values[hot.order]

    line_of_location, lines_of = _lines(scope, procedure, np.unique(hot_keys // count))
    wanted = [np.array(lines_of[key // count], np.int64) * count + key % count for key in hot_keys.tolist()]
    everything = np.concatenate([empty_column(), *wanted])
    tally = Tally.of(scope, keys(scope, line_of_location, scope.selected), also=everything.tolist())
    fields = keyed_fields(scope, tally.take(np.searchsorted(tally.key, everything)))
    called = []
    if not scope.profile.whole_stacks and not query.charge_back:  # There is no total to show what a line causes.
        fields["system_samples"] = _in_system_code(scope, line_of_location, everything)
        called = [Shown("system_samples", "in system", Need.HIGH, hide_if_empty=True)]

    listing = sample_listing(scope, fields, f"Source{of_ranges(scope)}", "procedure")
    figures = [shown for shown in listing.shown if shown.name not in ("margin", "pid", "tid", *OWNERS)]
    listing = replace(
        listing,
        subjects=("source",),
        shown=[
            *(replace(shown, need=_NEEDS.get(shown.name, shown.need)) for shown in figures),
            *called,
            Shown("cum_wait_samples", "total wait", Need.LOW if query.charge_back else Need.HIGH, hide_if_empty=True),
            Shown("line", "line", Need.ALWAYS),
        ],
        if_empty=listing.if_empty or "No sampled procedure has known statements.",
        is_source=True,
    )
    order = np.arange(len(everything))
    runs = np.split(order, np.cumsum([len(lines) for lines in wanted])[:-1]) if wanted else []
    parts = [Part(heading, Rows(fields, run)) for heading, run in zip(hot, runs, strict=True)]
    columns = chosen_columns(query, list(fields), listing.default_sort)
    return Report(collection, listing, Rows(fields, order), "samples", columns, omitted, parts=parts)


def _in_system_code(scope: Scope, line_of_location: Column, lines: Column) -> Field:
    """The samples of the system code that each of these lines called."""
    payer = paying_locations(scope.collection, scope.profile)
    is_paid = (payer != scope.stacks.location) & in_system(scope.collection, scope.profile)[scope.stacks.location]
    key = np.where(is_paid, keys(scope, line_of_location, scope.selected, payer), NONE)
    tally = Tally.of(scope, key, also=lines.tolist())
    return Field(tally.samples[np.searchsorted(tally.key, lines)], Unit.COUNT, total=int(scope.stacks.samples.sum()))


def _hot_procedures(scope: Scope, procedure: Column) -> tuple[Rows, int]:
    """Those with known lines, ranked, and how many were left out. One that only calls is listed if --match names it,
    or if stacks show that it called system code, which has no listing to show the time. A person is
    spared the system's procedures that have no text."""
    query, stacks = scope.query, scope.stacks
    sources, needs_text = scope.profile.sources, query.folds and not query.match and not query.ranges
    is_listable = [
        location.source is not None and bool(sources[location.source].lines)
        if location.is_system and needs_text
        else location.line is not None
        for location in scope.profile.locations
    ]
    has_lines = np.isin(procedure, procedure[is_listable])
    wanted = scope.selected & has_lines
    tally = Tally.of(scope, keys(scope, procedure, wanted))
    payer = np.where(has_lines[stacks.location], stacks.location, paying_locations(scope.collection, scope.profile))
    paid = Tally.of(scope, keys(scope, procedure, wanted, payer), cumulative=False, also=tally.key.tolist())
    cpu, wait = paid.samples, paid.wait_samples
    kept = tally.ranked((tally.cum_samples + tally.cum_wait_samples if query.match else cpu + wait) > 0)
    listing = sample_listing(scope, keyed_fields(scope, tally.take(kept)), "", "")
    rows = arrange(scope.collection, listing, replace(query, screen=None, columns=())).rows
    order = rows.order
    if query.folds and query.top is None and query.min_percent is None:
        cpu, wait = cpu[kept][order], wait[kept][order]
        busy = cpu >= max(1, _HOT_SHARE * stacks.samples.sum())
        idle = wait >= max(1, _HOT_SHARE * (stacks.samples.sum() + stacks.wait_samples.sum()))
        large = busy | idle | bool(query.match or not np.any(busy | idle))
        order = order[large & ((np.cumsum(large) <= _MOST_PROCEDURES) | (idle & (wait == wait.max(initial=0))))]
    return Rows(rows.fields, order), len(kept) - len(order)


def _lines(scope: Scope, procedure: Column, hot: Column) -> tuple[Column, dict[int, list[int]]]:
    """A site for each location in a hot procedure, and each such procedure's sites in the order of its listing."""
    profile, sites = scope.profile, scope.sites
    found: dict[int, dict[_Line, list[int]]] = {number: {} for number in hot.tolist()}
    of_symbol = {}
    for index in np.flatnonzero(np.isin(procedure, hot)).tolist():
        location = profile.locations[index]
        of_symbol[location.symbol] = int(procedure[index])
        line: _Line = (None, None) if location.line is None else (location.source, location.line)
        found[of_symbol[location.symbol]].setdefault(line, []).append(index)
    home = {}
    for extent in profile.extents:
        if extent.symbol in of_symbol and extent.source is not None:
            number, first, last = of_symbol[extent.symbol], extent.first_line or 0, extent.last_line or 0
            home[number] = extent.source
            for line_number in profile.sources[extent.source].lines:
                if first <= line_number <= last:
                    found[number].setdefault((extent.source, line_number), [])

    statement, of_location = sites.at("statement"), np.zeros(len(procedure), np.int64)
    lines_of: dict[int, list[int]] = {}
    for number, lines in found.items():
        lines_of[number] = []
        for line in sorted(lines, key=lambda at: (at[1] is None, at[0] != home.get(number), at[0] or 0, at[1] or 0)):
            known = sites.entries[statement[lines[line][0]]] if lines[line] else None
            of_location[lines[line]] = site = sites.add(_line_site(scope, known or sites.entries[number], line, known))
            lines_of[number].append(site)
    return of_location, lines_of


def _line_site(scope: Scope, site: Site, line: _Line, known: Site | None) -> Site:
    """The text keeps its indentation."""
    index, number = line
    if known is None:
        site = site._replace(level="statement", line=number, address_from=None, address_to=None)
    if index is None or number is None:
        return site
    source = scope.profile.sources[index]
    return site._replace(file=source.path, source=source.lines.get(number))
