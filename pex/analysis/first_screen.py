"""What the default report on counted calls adds below its table: a second table, and options to try."""

from dataclasses import replace

from pex.analysis.jobs.balance import cpu_ns
from pex.analysis.jobs.task import task_listing
from pex.analysis.listing.arrange import APPENDIX_ROWS, arrange
from pex.analysis.listing.listing import Listing, Report
from pex.analysis.query.query import Query
from pex.analysis.stacks.calls import stats_listing
from pex.analysis.stacks.totals import grand_totals
from pex.model.collection import Collection
from pex.model.job import Method

_MOST_OF_THE_TIME = 50
"""If an appendix's rows hold a smaller percentage than this, twice as many are shown."""


def stats_suggestions(report: Report, query: Query) -> list[str]:
    other_view = ["--flat" if query.view == "tree" else "--tree"] * report.collection.hierarchical
    other_view += ["--flat --sort cum_await"] * bool(grand_totals(report.collection).get("await") and not query.sort)
    return other_view + ["--by thread"] * (report.listing.thread_time and not query.owner)


def stats_appendix(report: Report, query: Query) -> Report | None:
    """A procedure that is called from many places can be the costliest of all, and yet small on every path."""
    collection = report.collection
    if mostly_unhooked(collection):
        return _busiest_jobs(collection)
    if query.view != "tree" or not report.omitted:
        return None
    is_idle = report.listing.thread_time and mostly_waited(collection)
    query = replace(query, view="flat", sort="inline_cpu_us" if is_idle else None)
    listing = stats_listing(collection, query, cumulative=False)
    listing.title = f"Most {'CPU' if is_idle else 'time'} of their own, over all paths"
    return hottest_rows(collection, listing, query)


def hottest_rows(collection: Collection, listing: Listing, query: Query) -> Report:
    query = replace(query, top=APPENDIX_ROWS, min_percent=1, unfolded=True)
    hottest = arrange(collection, listing, query)
    if sum(row["percent"] or 0 for row in hottest.rows) >= _MOST_OF_THE_TIME:
        return hottest
    return arrange(collection, listing, replace(query, top=2 * APPENDIX_ROWS))


def mostly_unhooked(collection: Collection) -> bool:
    """Whether jobs without hooks used most of the CPU, as in a build or a shell script that only waits for them."""
    hooked = cpu_ns([job for job in collection.jobs if job.method is Method.HOOKS])
    return 2 * hooked < cpu_ns(collection.jobs)


def mostly_waited(collection: Collection) -> bool:
    totals = grand_totals(collection)
    return totals.get("wait", 0) > totals.get("cpu", 0) > 0


def _busiest_jobs(collection: Collection) -> Report:
    query = Query(type="task", top=APPENDIX_ROWS, unfolded=True)
    listing = task_listing(collection, query)
    listing.title = "Most of the CPU went in jobs with no hooks. The busiest jobs"
    listing.shown = [shown for shown in listing.shown if shown.name in ("cpu_us", "elapsed_us")]
    return arrange(collection, listing, query)
