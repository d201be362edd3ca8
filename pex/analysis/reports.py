"""The way from a collection and a query to a report."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from pex.analysis.events.advice import trace_options
from pex.analysis.forbid.gate import apply_gate
from pex.analysis.jobs.task import task_listing
from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.listing import Report
from pex.analysis.listing.rows import Row
from pex.analysis.query.query import ORIGINS, Query
from pex.analysis.query.resolve import settled
from pex.analysis.report_types import TRACE_REPORT_TYPES, report_types
from pex.analysis.samples.reports import further_options, hot_spots
from pex.analysis.samples.source import source_report
from pex.analysis.stacks.character import mostly_unhooked, mostly_waited
from pex.analysis.stacks.flat import flat_listing
from pex.model.collection import Collection
from pex.zos.reports.terms import levels_of

_HOT_ROWS = 5
_LAST_EVENTS = 16
_MOST_OF_THE_TIME = 50
"""If those rows hold a smaller percentage than this, twice as many are shown."""


def build_report(collection: Collection, asked: Query) -> Report:
    collection, query = settled(collection, asked)
    report_type = report_types(collection)[str(query.type)]
    if query.source:
        report = source_report(collection, query)
    else:
        listing = report_type.listing(collection, query)
        if listing.companion and query.screen:
            query = replace(query, screen=query.screen - 2 * _HOT_ROWS)
        report = arrange(collection, listing, replace(query, min_percent=0) if query.forbid else query)
    if query.forbid:
        apply_gate(report, query)
    elif query.screen is not None and collection.trace and query.type in TRACE_REPORT_TYPES:
        report.more = trace_options(report, collection.trace, replace(query, by=asked.by))
        report.appendix = _second_look(report, query)
    elif query.screen is not None:
        report.more = _more(report, query)
        report.closing = report_type.closing(report) if report_type.closing else ""
        is_default = asked == Query(screen=asked.screen)
        if is_default and query.type == "stats" and mostly_unhooked(collection):
            report.appendix = _busiest_jobs(collection)
        elif is_default and query.type == "stats" and query.view == "tree" and report.omitted:
            idle = report.listing.thread_time and mostly_waited(collection)
            report.appendix = _hot_spots(collection, replace(query, sort="inline_cpu_us") if idle else query)
        elif is_default and query.type == "profile":
            report.appendix = hot_spots(report, query)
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


def _second_look(report: Report, query: Query) -> Report | None:
    """Below a trace's first screen: the events that led to a crash, or the procedures behind the operations."""
    if query.brief and query.type == "stacks":
        return build_report(report.collection, replace(query, type="trace", last=_LAST_EVENTS))
    if (companion := report.listing.companion) is None:
        return None
    return arrange(report.collection, companion, replace(query, top=_HOT_ROWS, unfolded=True))


def _more(report: Report, query: Query) -> tuple[str, ...]:
    view = "--tree " if query.view == "tree" else ""
    options = [f"{view}--top {max(100, 2 * len(report.rows))}"] if report.omitted else []
    if query.source:
        options = [f"--source --top {len(report.parts) + min(report.omitted, 10)}"] if report.omitted else []
    if report.collection.profile:
        options += further_options(report.collection.profile, query)
    if report.collection.origins and not query.owner and query.type != "skipped":
        options.append("--by host" if len(report.collection.hosts) > 1 else "--by collection")
    if query.type == "stats":
        if report.collection.hierarchical:
            options.append("--flat" if view else "--tree")
        if report.collection.imported:
            options += [f"--by {word}" for word in levels_of(report.collection)[1:3] if word not in query.by]
            options.append("--type task")
        if report.listing.thread_time and not query.owner:
            options.append("--by thread")
    elif (
        query.type == "task"
        and query.owner not in ORIGINS
        and len(report.collection.jobs) > 1
        and not (view or report.collection.imported)
    ):
        options.append("--tree")
    if report.omitted and not query.match:
        options.append("--match NAME")
    if query.folds and (report.omitted or query.type in ("stats", "callers")):
        options.append("--all")
    return tuple(options)


def _busiest_jobs(collection: Collection) -> Report:
    query = Query(type="task", top=_HOT_ROWS, unfolded=True)
    listing = task_listing(collection, query)
    listing.title = "Most of the CPU went in jobs with no hooks. The busiest jobs"
    listing.shown = [shown for shown in listing.shown if shown.name in ("cpu_us", "elapsed_us")]
    return arrange(collection, listing, query)


def _hot_spots(collection: Collection, query: Query) -> Report:
    """A procedure that is called from many places can be the costliest of all, and yet small on every path."""
    query = replace(query, view="flat", top=_HOT_ROWS, min_percent=1)
    if collection.imported:
        listing = report_types(collection)["stats"].listing(collection, query)
        listing.title += " with most CPU, over all rows"
    else:
        listing = flat_listing(collection, query, cumulative=False)
        listing.title = f"Most {'CPU' if query.sort else 'time'} of their own, over all paths"
    hottest = arrange(collection, listing, replace(query, unfolded=True))
    if sum(row["percent"] or 0 for row in hottest.rows) >= _MOST_OF_THE_TIME:
        return hottest
    return arrange(collection, listing, replace(query, unfolded=True, top=2 * _HOT_ROWS))
