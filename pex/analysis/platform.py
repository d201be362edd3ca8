"""What reports, exports and merging need to know about the platform that a collection comes from."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module

from pex.analysis.listing.listing import ReportType
from pex.analysis.query.platforms import PLATFORMS
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.job import Job, Method
from pex.model.metrics import PROCEDURE_METRICS, Metric
from pex.model.words import first_distinct


class Platform:
    """The answers for Linux. Another platform overrides those that differ."""

    source = "was collected by pex"
    """Follows a collection's name in a message."""
    metrics: Sequence[Metric] = PROCEDURE_METRICS
    """The metrics of calls, in this platform's order and with its titles."""
    column_aliases: Mapping[str, str] = {}
    """Further lower-case words by which options may name a column."""
    tables: Mapping[str, tuple[str, ...]] = {}
    """If given, the only SQL tables, each with its additional columns."""
    has_processes = True
    """Whether jobs are processes that pex measured: with threads, hierarchies of code, and the machine's speed."""
    keeps_time_of_day = False
    """Whether merged collections keep their times. Otherwise each begins where the one before it ended."""

    def report_types(self, usual: dict[str, ReportType]) -> dict[str, ReportType]:
        return usual

    def resolve(self, collection: Collection, query: Query) -> Query:
        """Refuses the options that the platform's data cannot serve, and translates its column aliases."""
        return query

    def split_hosts(self, collection: Collection) -> Collection:
        """The collection with an origin for each host whose jobs it has."""
        return collection

    def prepare_merge(self, collections: Sequence[Collection]) -> tuple[Sequence[Collection], list[str]]:
        """The collections as they are to be added up, and warnings about their sum."""
        return collections, []

    def abnormal_end(self, job: Job) -> str:
        """How the job failed, if neither a signal nor an exit status tells it."""
        return ""

    def unchecked_calls(self, collection: Collection) -> Iterator[str]:
        """Warnings for --forbid about the jobs or programs whose calls were not recorded."""
        if unhooked := [job.name for job in collection.jobs if job.method is not Method.HOOKS]:
            yield f"Jobs that had no hooks were not checked: {first_distinct(unhooked, 5)}."


_LINUX = Platform()


def platform_of(collection: Collection) -> Platform:
    for method, entry in PLATFORMS.items():
        if collection.jobs and all(job.method is method for job in collection.jobs):
            platform: Platform = import_module(entry.module).PLATFORM
            return platform
    return _LINUX
