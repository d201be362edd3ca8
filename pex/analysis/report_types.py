"""The tables of report types: for counted calls, for samples and for events."""

from collections.abc import Callable
from dataclasses import replace

from pex.analysis.events.event_list import event_listing
from pex.analysis.events.first_screen import companion_table, last_events, trace_suggestions
from pex.analysis.events.last_stacks import stacks_listing
from pex.analysis.events.locks import locks_listing
from pex.analysis.events.operations import COMMITS, IO, Operations
from pex.analysis.events.traffic import traffic_listing
from pex.analysis.first_screen import stats_appendix, stats_suggestions
from pex.analysis.heap.first_screen import heap_overview, heap_suggestions, led_by_heap
from pex.analysis.heap.growth import growth_listing
from pex.analysis.heap.memory import memory_listing
from pex.analysis.heap.report import heap_listing, heap_source_report
from pex.analysis.heap.source import has_heap
from pex.analysis.jobs.task import next_step, task_listing, task_suggestions
from pex.analysis.listing.listing import Listing, ReportType
from pex.analysis.platform import platform_of
from pex.analysis.query.query import EVENT_FILTERS, INDEXING, OWNERS, WINDOW, Query
from pex.analysis.samples.reports import hot_spots, profile_listing, sampled_callers_listing
from pex.analysis.samples.source import source_report
from pex.analysis.samples.system_calls import svc_listing
from pex.analysis.services.overview import calls_overview, samples_overview
from pex.analysis.services.requests import requests_listing, requests_suggestions
from pex.analysis.services.sampled import sampled_requests_listing
from pex.analysis.services.slowest import slowest_report
from pex.analysis.services.sql import sql_listing, sql_suggestions
from pex.analysis.skipped import skipped_listing
from pex.analysis.stacks.calls import callers_listing, stats_listing
from pex.analysis.waits.ranking import sampled_waits_listing, waits_listing, waits_suggestions
from pex.model.collection import Collection

_BY_OWNER = tuple(f"--by {word}" for word in OWNERS)
_BY_CODE = ("--by program", "--by module", "--by class", "--by procedure")
_ON_CODE = (*_BY_CODE, "--request")
BY_PART = ("--by paragraph", "--by statement", "--by instruction", "--by range")
_ON_SAMPLES = (*_BY_OWNER, *_ON_CODE, "--min-percent", "--range", *INDEXING)
_ON_REQUESTS = (*_BY_OWNER, "--request", "--min-percent")
_ON_EVENTS = (*_BY_OWNER, *_ON_CODE, *EVENT_FILTERS, "--min-percent")


REPORT_TYPES = {
    "stats": ReportType(
        stats_listing,
        (*_BY_OWNER, *_ON_CODE, "--tree", "--depth", "--min-percent", "--forbid", "--slowest", *WINDOW),
        stats_suggestions,
        stats_appendix,
        ranks_waits=True,
        overview=led_by_heap(calls_overview),
        layouts={"--slowest": slowest_report},
    ),
    "waits": ReportType(waits_listing, (*_BY_OWNER, *_ON_CODE, "--min-percent"), waits_suggestions, ranks_waits=True),
    "callers": ReportType(callers_listing, (*_BY_OWNER, *_ON_CODE, "--min-percent", "--forbid", *WINDOW)),
    "task": ReportType(
        task_listing, (*_BY_OWNER, "--tree", "--depth", "--min-percent"), task_suggestions, closing=next_step
    ),
    "sql": ReportType(sql_listing, (*_BY_OWNER, *_ON_CODE, "--by statement", "--min-percent"), sql_suggestions),
    "requests": ReportType(
        requests_listing, (*_ON_REQUESTS, "--slowest"), requests_suggestions, layouts={"--slowest": slowest_report}
    ),
    "skipped": ReportType(skipped_listing, ()),
}

SAMPLED_REPORT_TYPES = {
    "profile": ReportType(
        profile_listing,
        (*_ON_SAMPLES, *BY_PART, "--tree", "--depth", "--source", "--charge-back", *WINDOW),
        appendix=hot_spots,
        overview=led_by_heap(samples_overview),
        layouts={"--source": source_report},
    ),
    "callers": ReportType(sampled_callers_listing, (*_ON_SAMPLES, "--charge-back", *WINDOW)),
    "waits": ReportType(
        sampled_waits_listing, (*_BY_OWNER, *_ON_CODE, "--min-percent", *WINDOW), waits_suggestions, ranks_waits=True
    ),
    "svc": ReportType(svc_listing, tuple(each for each in (*_ON_SAMPLES, *BY_PART) if each != "--request")),
    "requests": ReportType(sampled_requests_listing, _ON_REQUESTS, requests_suggestions),
    "task": REPORT_TYPES["task"],
}


def _of_events(listing: Callable[[Collection, Query], Listing], accepts: tuple[str, ...]) -> ReportType:
    return ReportType(listing, accepts, trace_suggestions, companion_table, has_usual_suggestions=False)


def _of_operations(operations: Operations) -> ReportType:
    return _of_events(operations.listing, (*_ON_EVENTS, "--event", f"--by {operations.target}"))


TRACE_REPORT_TYPES = {
    "trace": _of_events(event_listing, (*_BY_OWNER, *EVENT_FILTERS, "--event", "--depth", "--last", "--request")),
    "stacks": replace(_of_events(stacks_listing, ("--job", "--thread", "--under", "--request")), appendix=last_events),
    "io": _of_operations(IO),
    "locks": _of_events(locks_listing, (*_ON_EVENTS, "--event", "--by lock")),
    "traffic": _of_events(traffic_listing, (*_ON_EVENTS, "--event", "--by peer", "--by port")),
    "commits": _of_operations(COMMITS),
}

_ON_HEAP = (*_ON_EVENTS, "--by statement", "--charge-back", *INDEXING)
HEAP_REPORT_TYPES = {
    "heap": ReportType(
        heap_listing,
        (*_ON_HEAP, "--tree", "--depth", "--callers", "--source"),
        heap_suggestions,
        overview=heap_overview,
        layouts={"--source": heap_source_report},
        has_usual_suggestions=False,
    ),
    "growth": ReportType(
        growth_listing, (*_ON_HEAP, "--tree", "--depth"), heap_suggestions, has_usual_suggestions=False
    ),
    "memory": ReportType(memory_listing, ("--job", "--by job"), has_usual_suggestions=False),
}


def report_types(collection: Collection) -> dict[str, ReportType]:
    own = SAMPLED_REPORT_TYPES if collection.profile else REPORT_TYPES
    own = own | (TRACE_REPORT_TYPES if collection.trace else {}) | (HEAP_REPORT_TYPES if has_heap(collection) else {})
    return platform_of(collection).report_types(own)
