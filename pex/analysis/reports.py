"""Builds the report that a query asks of a collection."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from pex.analysis.forbid import apply_gate
from pex.analysis.jobs.unattributed import collection_warnings
from pex.analysis.listing.arrange import APPENDIX_ROWS, arrange
from pex.analysis.listing.listing import CAUSE, Overview, Report, ReportType
from pex.analysis.listing.rows import Row
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window
from pex.analysis.report_types import report_types
from pex.analysis.resolve import resolve_query
from pex.analysis.samples.reports import further_options
from pex.analysis.stacks.requests import request_warnings
from pex.analysis.waits.idle import without_idling
from pex.model.collection import Collection


def build_report(collection: Collection, asked: Query) -> Report:
    collection, query = resolve_query(collection, asked)
    report_type = report_types(collection)[str(query.type)]
    layout = next((report_type.layouts[each] for each in query.choices() if each in report_type.layouts), None)
    overview = report_type.overview(collection, query) if query.brief else Overview()
    report = layout(collection, query) if layout else _table(collection, report_type, overview, query)
    if query.forbid:
        apply_gate(report, query)
    elif query.screen is not None:
        report.findings, report.preface = [*overview.findings, *report.listing.findings], list(overview.tables)
        offers = [*(each.option for each in overview.findings if each.option), *overview.options]
        offers += report.more or (_suggestions(report, report_type, query) if overview.listing is None else [])
        report.more = _within_requests(list(dict.fromkeys(offers)), query)
        report.closing = report_type.closing(report)
    own = collection_warnings(collection) + request_warnings(collection, query)
    report.warnings = [*own, *(warning for warning in report.listing.warnings if warning not in own)]
    return report


def _table(collection: Collection, report_type: ReportType, overview: Overview, query: Query) -> Report:
    if query.screen and overview.tables:
        lines_left = query.screen - sum(len(each.rows) for each in overview.tables)
        query = replace(query, screen=max(query.screen // 2, lines_left))
    if overview.listing is not None:
        report = arrange(collection, overview.listing, replace(query, screen=overview.rows or query.screen))
        return replace(report, appendix=overview.appendix)
    idling = None
    if report_type.ranks_waits and query.folds and not (query.match or query.owner or query.forbid or Window.of(query)):
        collection, idling = without_idling(collection)
    listing = report_type.listing(collection, query)
    if listing.companion and query.screen:
        query = replace(query, screen=query.screen - 2 * APPENDIX_ROWS)
    report = arrange(collection, listing, replace(query, min_percent=0) if query.forbid else query)
    report.idling = idling
    report.appendix = report_type.appendix(report, query) if query.brief else None
    return report


def flat_rows(collection: Collection, query: Query | None = None) -> list[Row]:
    """The rows of `pex report --flat --format json`."""
    return list(build_report(collection, replace(query or Query(), view="flat")).data)


def tree_rows(collection: Collection, query: Query | None = None) -> list[Row]:
    """The rows of `pex report --tree --format json`."""
    return list(build_report(collection, replace(query or Query(), view="tree")).data)


def event_rows(collection: Collection, query: Query) -> Iterator[Row]:
    """The rows of `pex report --type trace --format json`, made as they are asked for."""
    return chain.from_iterable(build_report(collection, replace(query, type="trace")).batches())


def _suggestions(report: Report, report_type: ReportType, query: Query) -> list[str]:
    if not report_type.has_usual_suggestions:
        return report_type.suggestions(report, query)
    view = "--tree " if query.view == "tree" else ""
    options = [f"{view}--top {max(100, 2 * len(report.rows))}"] if report.omitted else []
    if query.source:
        options = [f"--source --top {len(report.parts) + min(report.omitted, 10)}"] if report.omitted else []
    if report.collection.profile:
        options += further_options(report.collection.profile, query)
    if report.collection.origins and not query.owner and query.type != "skipped":
        options.append("--by host" if len(report.collection.hosts) > 1 else "--by collection")
    options += report_type.suggestions(report, query)
    options += ["--type waits"] * (query.type != "task" and any(each.name == CAUSE for each in report.listing.shown))
    if report.omitted and not query.match:
        options.append("--match NAME")
    if query.folds and (report.omitted or query.type in ("stats", "callers")):
        options.append("--all")
    return options


def _within_requests(options: list[str], query: Query) -> tuple[str, ...]:
    """The first suggestion repeats --request, as the start of a command that the others vary."""
    chosen = "".join(f"--request {shlex.quote(pattern)} " for pattern in query.requests)
    return tuple(chosen * (not place) + option for place, option in enumerate(options))
