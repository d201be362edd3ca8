"""Builds the report that a query asks of a collection."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from pex.analysis.events.defaults import summaries
from pex.analysis.first_screen import APPENDIX_ROWS
from pex.analysis.forbid import apply_gate
from pex.analysis.jobs.unattributed import collection_warnings
from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.listing import CAUSE, Report, ReportType
from pex.analysis.listing.rows import Row
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window
from pex.analysis.report_types import TRACE_REPORT_TYPES, report_types
from pex.analysis.requests import leading_requests, suggestions_with_requests
from pex.analysis.resolve import resolve_query
from pex.analysis.samples.reports import further_options
from pex.analysis.samples.source import source_report
from pex.analysis.slowest import slowest_report
from pex.analysis.sql import repeated_statements
from pex.analysis.stacks.requests import request_warnings
from pex.analysis.waits.idle import without_idling
from pex.model.collection import Collection
from pex.model.events.kinds import EventKind
from pex.model.events.trace import Trace

_LAST_EVENTS = 16


def build_report(collection: Collection, asked: Query) -> Report:
    if asked.slowest:
        return slowest_report(collection, asked)
    collection, query = resolve_query(collection, asked)
    report_type = report_types(collection)[str(query.type)]
    is_default = asked.screen is not None and asked == Query(screen=asked.screen)
    is_of_requests = asked.screen is not None and asked == Query(screen=asked.screen, requests=asked.requests)
    is_first_screen = is_of_requests and query.type == "stats"
    leading = report_type.preface if is_default else leading_requests
    if (preface := leading(collection, query) if is_default or is_first_screen else []) and query.screen:
        query = replace(query, screen=max(query.screen // 2, query.screen - sum(len(each.rows) for each in preface)))
    idling = None
    if report_type.ranks_waits and query.folds and not (query.match or query.owner or query.forbid or Window.of(query)):
        collection, idling = without_idling(collection)
    if query.source:
        report = source_report(collection, query)
    else:
        listing = report_type.listing(collection, replace(query, brief=True) if is_first_screen else query)
        if listing.companion and query.screen:
            query = replace(query, screen=query.screen - 2 * APPENDIX_ROWS)
        report = arrange(collection, listing, replace(query, min_percent=0) if query.forbid else query)
    report.idling = idling
    if query.forbid:
        apply_gate(report, query)
    elif query.screen is not None and collection.trace and query.type in TRACE_REPORT_TYPES:
        report.more = _trace_suggestions(report, collection.trace, replace(query, by=asked.by))
        report.appendix = _trace_appendix(report, query)
    elif query.screen is not None:
        report.more = _suggestions(report, report_type, query)
        report.closing = report_type.closing(report)
        report.is_default = is_default
        if is_default or is_first_screen:
            report.preface = preface
            report.appendix = report_type.appendix(report, query)
    if is_default and collection.sql:
        report.listing.notes += repeated_statements(collection, collection.sql)
        report.more = ("--type sql", *report.more)
    report.more = suggestions_with_requests(report, asked)
    own = collection_warnings(collection) + request_warnings(collection, query)
    report.warnings = [*own, *(warning for warning in report.listing.warnings if warning not in own)]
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


def _trace_appendix(report: Report, query: Query) -> Report | None:
    """Below a trace's first screen: the events that led to a crash, or the procedures behind the operations."""
    if query.brief and query.type == "stacks":
        return build_report(report.collection, replace(query, type="trace", last=_LAST_EVENTS))
    if (companion := report.listing.companion) is None:
        return None
    return arrange(report.collection, companion, replace(query, top=APPENDIX_ROWS, unfolded=True))


def _suggestions(report: Report, report_type: ReportType, query: Query) -> tuple[str, ...]:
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
    return tuple(options)


def _trace_suggestions(report: Report, trace: Trace, query: Query) -> tuple[str, ...]:
    collection, own = report.collection, f"--type {query.type}"
    others = [f"--type {name}" for name in summaries(trace) if name != query.type]
    others += ["--type profile"] * (EventKind.SAMPLE in trace.kinds)
    if not trace.packs:
        return ("--type task", *["--tree"] * bool(len(collection.tree)))
    if query.type == "stacks":
        return ("--last 100", "--type stacks", *others, "--type trace") if query.brief else ()
    if query.type == "trace":
        apart = ["--by thread"] * (len(collection.threads) > 1)
        tree = ["--tree"] * bool(len(collection.tree))
        has_failed = any(job.exit_status for job in collection.jobs[:1]) and EventKind.EXCEPTION in trace.counts()
        others = ["--event exception --last 20"] * has_failed + others
        return ("--type trace", *others, *tree, "--last 50", *apart, "--match NAME", "--from 20ms") * query.brief
    options = [f"{own} --top {max(100, 2 * len(report.rows))}"] * bool(report.omitted)
    if query.type == "heap" and not query.sort and "unfreed_bytes" not in report.listing.unmeasured:
        options += ["--sort unfreed", "--sort bytes"]
    elif report.listing.object_title and not query.by:
        options.append(f"--by {report.listing.object_title},procedure")
        options += ["--by port", "--by host"] * (query.type == "traffic")
    if (unfinished := report.listing.fields.get("unfinished")) and unfinished.total:
        options.append("--type stacks")
    return (*options, *others, "--type trace", *["--by thread"] * (len(collection.threads) > 1 and not query.owner))
