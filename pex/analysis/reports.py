"""The table of report types, and the way from a collection and a query to a report."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pex.analysis.arrange import arrange
from pex.analysis.callers import callers_listing
from pex.analysis.flat import flat_listing
from pex.analysis.forbid import apply_gate, check_gate
from pex.analysis.listing import Listing, Report
from pex.analysis.query import Query
from pex.analysis.rows import Row
from pex.analysis.skipped import skipped_listing
from pex.analysis.task import next_step, task_listing
from pex.analysis.tree import tree_listing
from pex.model.collection import Collection
from pex.model.errors import PexError

_HOT_ROWS = 5
_MOST_OF_THE_TIME = 50
"""If those rows hold a smaller percentage than this, twice as many are shown."""
_BY_OWNER = ("--by job", "--by thread")
_BY_CODE = ("--by program", "--by module", "--by procedure")


@dataclass(frozen=True)
class ReportType:
    listing: Callable[[Collection, Query], Listing]
    accepts: tuple[str, ...]
    """Of `Query.choices`."""
    closing: Callable[[Report], str] | None = None


def _stats_listing(collection: Collection, query: Query) -> Listing:
    return (tree_listing if query.view == "tree" else flat_listing)(collection, query)


REPORT_TYPES = {
    "stats": ReportType(_stats_listing, (*_BY_OWNER, *_BY_CODE, "--tree", "--depth", "--min-percent", "--forbid")),
    "callers": ReportType(callers_listing, (*_BY_OWNER, *_BY_CODE, "--min-percent", "--forbid")),
    "task": ReportType(task_listing, (*_BY_OWNER, "--tree", "--depth", "--min-percent"), next_step),
    "skipped": ReportType(skipped_listing, ()),
}

_SAMPLES = 'samples, from a definition with type = "*PROFILE"'
NOT_IN_STATS = {
    "--type profile": _SAMPLES,
    "--type trace": 'events, from a definition with type = "*TRACE"',
    "--type svc": 'counts of system calls, from a definition with type = "*PROFILE" and svc = true',
    **dict.fromkeys(("--by statement", "--by instruction", "--by range"), _SAMPLES),
    **dict.fromkeys(("--range", "--source", "--source-path", "--map"), _SAMPLES),
}
"""What each of these options needs, and call statistics do not have."""


def build_report(collection: Collection, asked: Query) -> Report:
    query = _with_defaults(collection, asked)
    _check(collection, query)
    report_type = REPORT_TYPES[str(query.type)]
    listing = report_type.listing(collection, query)
    report = arrange(collection, listing, replace(query, min_percent=0) if query.forbid else query)
    if query.forbid:
        apply_gate(report, query)
    elif query.screen is not None:
        report.more = _more(report, query)
        report.closing = report_type.closing(report) if report_type.closing else ""
        if query.type == "stats" and query.view == "tree" and asked == Query(screen=asked.screen) and report.omitted:
            report.appendix = _hot_spots(collection, query)
    return report


def flat_rows(collection: Collection, query: Query | None = None) -> list[Row]:
    """The rows of `pex report --flat --format json`."""
    return list(build_report(collection, replace(query or Query(), view="flat")).data)


def tree_rows(collection: Collection, query: Query | None = None) -> list[Row]:
    """The rows of `pex report --tree --format json`."""
    return list(build_report(collection, replace(query or Query(), view="tree")).data)


def _with_defaults(collection: Collection, query: Query) -> Query:
    if query.forbid and query.view != "tree" and query.type in (None, "stats"):
        query = replace(query, type="callers")
    if query.type is None:
        about_code = len(collection.tree) or len(collection.procedures) or query.level or query.forbid
        query = replace(query, type="stats" if about_code or not collection.jobs else "task")
    if query.view is None and query.screen is not None and query.type in ("stats", "task"):
        wants_ranking = query.by or query.sort or query.top is not None
        if query.depth is not None or (query.type == "stats" and collection.hierarchical and not wants_ranking):
            query = replace(query, view="tree")
    return query


def _check(collection: Collection, query: Query) -> None:
    name = collection.name
    if collection.type != "*STATS":
        raise PexError(f"{name} is a {collection.type} collection, and this version of pex reports only on *STATS.")
    for choice in (f"--type {query.type}", *query.choices()):
        if choice in NOT_IN_STATS:
            raise PexError(f"{choice} needs {NOT_IN_STATS[choice]}. {name} is a *STATS collection, which has none.")
    if query.type not in REPORT_TYPES:
        raise PexError(f"--type {query.type} is unknown. Choose from {', '.join(REPORT_TYPES)}.")
    if query.forbid:
        check_gate(collection, query)
    for choice in query.choices():
        if choice not in REPORT_TYPES[query.type].accepts:
            others = " or ".join(other for other, entry in REPORT_TYPES.items() if choice in entry.accepts)
            raise PexError(f"{choice} does not apply to the {query.type} report. Leave it out, or use --type {others}.")
    if query.depth is not None and query.view != "tree":
        raise PexError("--depth applies only to a tree. Use it with --tree, or leave it out.")
    needs_paths = query.view == "tree" if query.type == "stats" else query.type == "callers" and not query.forbid
    if needs_paths and not collection.hierarchical:
        raise PexError(
            f"{name} is a flat collection: it does not know who called whom. For a tree or callers, "
            f'collect again with dtaorg = "*HIER", as in `pex run CALLTREE -- {collection.command or "COMMAND"}`. '
            "--flat shows what this one has."
        )


def _more(report: Report, query: Query) -> tuple[str, ...]:
    view = "--tree " if query.view == "tree" else ""
    options = [f"{view}--top {max(100, 2 * len(report.rows))}"] if report.omitted else []
    if query.type == "stats":
        if report.collection.hierarchical:
            options.append("--flat" if view else "--tree")
        if report.listing.thread_time and not query.owner:
            options.append("--by thread")
    elif query.type == "task" and len(report.collection.jobs) > 1 and not view:
        options.append("--tree")
    if report.omitted and not query.match:
        options.append("--match NAME")
    if query.folds and (report.omitted or query.type in ("stats", "callers")):
        options.append("--all")
    return tuple(options)


def _hot_spots(collection: Collection, query: Query) -> Report:
    """A procedure that is called from many places can be the costliest of all, and yet small on every path."""
    query = replace(query, view="flat", top=_HOT_ROWS, min_percent=1)
    listing = flat_listing(collection, query, cumulative=False)
    listing.title = "Most time of their own, over all paths"
    hottest = arrange(collection, listing, replace(query, unfolded=True))
    if sum(row["percent"] or 0 for row in hottest.rows) >= _MOST_OF_THE_TIME:
        return hottest
    return arrange(collection, listing, replace(query, unfolded=True, top=2 * _HOT_ROWS))
