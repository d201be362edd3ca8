"""What a report on events adds below its table: a second table, and options to try."""

from dataclasses import replace

from pex.analysis.events.defaults import summaries
from pex.analysis.events.event_list import event_listing
from pex.analysis.listing.arrange import APPENDIX_ROWS, arrange
from pex.analysis.listing.listing import Report
from pex.analysis.query.query import Query
from pex.model.events.kinds import EventKind

_LAST_EVENTS = 16


def last_events(report: Report, query: Query) -> Report:
    """The events that led to a crash."""
    query = replace(query, type="trace", last=_LAST_EVENTS)
    return arrange(report.collection, event_listing(report.collection, query), query)


def companion_table(report: Report, query: Query) -> Report | None:
    """The procedures behind the operations."""
    companion = report.listing.companion
    if companion is None:
        return None
    return arrange(report.collection, companion, replace(query, top=APPENDIX_ROWS, unfolded=True))


def trace_suggestions(report: Report, query: Query) -> list[str]:
    trace = report.collection.trace
    assert trace is not None
    collection, own = report.collection, f"--type {query.type}"
    others = [f"--type {name}" for name in summaries(trace) if name != query.type]
    others += ["--type profile"] * (EventKind.SAMPLE in trace.kinds)
    if not trace.packs:
        return ["--type task", *["--tree"] * bool(len(collection.tree))]
    if query.type == "stacks":
        return ["--last 100", "--type stacks", *others, "--type trace"] * query.brief
    if query.type == "trace":
        apart = ["--by thread"] * (len(collection.threads) > 1)
        tree = ["--tree"] * bool(len(collection.tree))
        has_failed = any(job.exit_status for job in collection.jobs[:1]) and EventKind.EXCEPTION in trace.counts()
        others = ["--event exception --last 20"] * has_failed + others
        return ["--type trace", *others, *tree, "--last 50", *apart, "--match NAME", "--from 20ms"] * query.brief
    options = [f"{own} --top {max(100, 2 * len(report.rows))}"] * bool(report.omitted)
    if report.listing.object_title and not query.by:
        options.append(f"--by {report.listing.object_title},procedure")
        options += ["--by port", "--by host"] * (query.type == "traffic")
    if (unfinished := report.listing.fields.get("unfinished")) and unfinished.total:
        options.append("--type stacks")
    return [*options, *others, "--type trace", *["--by thread"] * (len(collection.threads) > 1 and not query.owner)]
