"""z/OS as a `Platform`: the usual reports, in its terms and with only the figures that SMF has."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pex.analysis.first_screen import hottest_rows, stats_suggestions
from pex.analysis.listing.listing import Report, ReportType
from pex.analysis.platform import Platform
from pex.analysis.query.platforms import PLATFORMS
from pex.analysis.query.query import ORIGINS, Query
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.job import Job, Method
from pex.model.metrics import OPTIONAL_METRICS
from pex.zos.listings import calls_listing, jobs_listing
from pex.zos.prose import ZosProse
from pex.zos.terms import COLUMN_ALIASES, JOB_TREE, METRICS, levels_of, trees_of

_TYPES = ("stats", "callers", "task")
_BY_LEVEL = tuple(f"--by {level}" for level in PLATFORMS[Method.SMF].levels)
_CALL_COLUMNS = (
    "job_id",
    "cum_calls",
    *(prefix + m.column for prefix in ("inline_", "cum_") for m in OPTIONAL_METRICS),
)


class Zos(Platform, ZosProse):
    source = "was imported from z/OS"
    metrics = METRICS
    column_aliases = COLUMN_ALIASES
    tables: Mapping[str, tuple[str, ...]] = {
        **dict.fromkeys(("procedures", "paths", "callers"), _CALL_COLUMNS),
        "jobs": ("job_id", "abend", *(metric.column for metric in OPTIONAL_METRICS)),
        **dict.fromkeys(("collections", "warnings"), ()),
    }
    has_processes = False
    keeps_time_of_day = True

    def report_types(self, usual: dict[str, ReportType]) -> dict[str, ReportType]:
        stats, callers = (
            ReportType(partial(calls_listing, usual[name].listing), usual[name].accepts + _BY_LEVEL)
            for name in ("stats", "callers")
        )
        stats = replace(stats, suggestions=_suggestions, appendix=partial(_appendix, stats))
        return {"stats": stats, "callers": callers, "task": ReportType(jobs_listing, usual["task"].accepts)}

    def resolve(self, collection: Collection, query: Query) -> Query:
        levels, origin = levels_of(collection), f"{collection.name} {self.source}"
        if query.type not in _TYPES:
            raise PexError(f"{origin}, and has no {query.type} report. Choose --type from {', '.join(_TYPES)}.")
        for word in query.by:
            if word not in (*levels, "procedure", *ORIGINS):
                raise PexError(f"{origin}, and has nothing to group by {word}. Choose --by from {', '.join(levels)}.")
        if query.type == "task" and query.view == "tree":
            raise PexError(
                f"{origin}, where jobs have no parents. Leave out --type task to see what lies below each job."
            )
        for choice in query.choices():
            if not choice.startswith(("--by", "--tree", "--depth", "--min-percent", "--forbid")):
                raise PexError(f"{origin}, and has no samples or events for {choice} to work on. Leave it out.")
        sort = query.sort and _column(query.sort)
        if sort == "calls" and query.type != "task":
            sort = "cum_calls"
        return replace(query, sort=sort, columns=tuple(map(_column, query.columns)))

    def split_hosts(self, collection: Collection) -> Collection:
        """One dump may have the records of several systems. Each gets an origin, as if it had been imported alone."""
        old = collection.origins_or_self
        if all(job.system == old[job.origin].machine.host for job in collection.jobs):
            return collection
        numbers = {pair: n for n, pair in enumerate(sorted({(job.origin, job.system) for job in collection.jobs}))}
        return replace(
            collection,
            origins=[replace(old[n], machine=replace(old[n].machine, host=system)) for n, system in numbers],
            jobs=[replace(job, origin=numbers[job.origin, job.system]) for job in collection.jobs],
        )

    def prepare_merge(self, collections: Sequence[Collection]) -> tuple[Sequence[Collection], list[str]]:
        return _with_all_figures([self.split_hosts(each) for each in collections]), list(_overlaps(collections))

    def abnormal_end(self, job: Job) -> str:
        return job.abend and f"ended with abend {job.abend}"

    def unchecked_calls(self, collection: Collection) -> Iterator[str]:
        yield "SMF names the program that each step starts. Those that it calls in turn were not checked."


PLATFORM = Zos()


def _column(word: str) -> str:
    return COLUMN_ALIASES.get(word.strip().lower(), word)


def _suggestions(report: Report, query: Query) -> list[str]:
    levels = [f"--by {word}" for word in levels_of(report.collection)[1:3] if word not in query.by]
    return [*stats_suggestions(report, query), *levels, "--type task"]


def _appendix(stats: ReportType, report: Report, query: Query) -> Report | None:
    if not report.omitted:
        return None
    query = replace(query, view="flat")
    listing = stats.listing(report.collection, query)
    listing.title += " with most CPU, over all rows"
    return hottest_rows(report.collection, listing, query)


def _with_all_figures(imported: Sequence[Collection]) -> list[Collection]:
    """As in one dump, MQ calls get zeros for what only steps have. Reports leave those out."""
    names = {name for each in imported for name in each.tree.metrics}
    zeros = ({name: np.zeros(len(each.tree), np.int64) for name in names} for each in imported)
    pairs = zip(imported, zeros, strict=True)
    return [replace(each, tree=replace(each.tree, metrics=lacking | each.tree.metrics)) for each, lacking in pairs]


def _overlaps(imported: Sequence[Collection]) -> Iterator[str]:
    """Warnings of what several imports may each have counted."""
    trees = [trees_of(each) for each in imported]
    if len({tree for found in trees for tree in found}) > max(map(len, trees)):
        yield "The time in MQ calls may also be part of their jobs' time, so totals can count it twice."
    of_steps = [each.jobs for each, found in zip(imported, trees, strict=True) if JOB_TREE in found]
    counts = Counter(key for jobs in of_steps for key in {(job.system, job.name, job.job_id) for job in jobs})
    if repeated := sorted(key for key, count in counts.items() if count > 1 and key[2]):
        _, name, job_id = repeated[0]
        yield (
            f"Some jobs are in several imports, such as {name} ({job_id}), so a step that spans them can count twice. "
            "To count it once, join the dumps with cat and import the whole."
        )
