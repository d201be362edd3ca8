"""The tables, each declared once. Their rows are those of reports, so that their totals are too."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from pex.analysis.heap.source import has_heap
from pex.analysis.listing.rows import Rows
from pex.analysis.platform import platform_of
from pex.analysis.stacks.requests import has_requests
from pex.analysis.tables import sources
from pex.analysis.tables.columns import CALLS, CODE, JOB, ORIGIN, SAMPLES, THREAD, TREE, USAGE, names
from pex.analysis.tables.sources import reported
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.events.kinds import EventKind
from pex.model.metrics import HEAP_METRICS, PROCEDURE_METRICS


@dataclass(frozen=True)
class Table:
    name: str
    row: str
    """What one row is."""
    is_in: Callable[[Collection], object]
    columns: tuple[str, ...]
    source: Callable[[Collection], Iterator[Rows]]


def _always(collection: Collection) -> bool:
    return True


def _has_calls(collection: Collection) -> bool:
    return collection.type == "*STATS" or collection.has_calls


def _has_paths(collection: Collection) -> bool:
    return _has_calls(collection) and collection.hierarchical


def _has_samples(collection: Collection) -> bool:
    return collection.profile is not None


def _has_events(collection: Collection) -> bool:
    return collection.trace is not None


def _has_heap_totals(collection: Collection) -> bool:
    return collection.heap is not None


_CALLER = names("caller caller_program caller_module caller_file caller_line caller_kind")
_REGION = names("level paragraph source address_from address_to")
_EVENT = names(
    "id time_us event depth duration_us bytes address object lock count error signal status child unfinished"
)
_LOCK = names("lock object address idle count duration_us contended_us longest_us unfinished holder held_us")
_REQUEST = names("request calls unfinished latency_us mean_us p50_us p99_us max_us sql_calls")
_HEAP = (*(metric.column for metric in HEAP_METRICS), *names("margin_bytes peak_margin_bytes unfreed_margin_bytes"))
_OF_JOBS = names("exit_status signal ended joined_us method runtime command cpu_before_join_us")
_ABOUT = names("type definition command elapsed_us offset_us overhead_removed_us lost complete interval_us misses")

_TABLES = (
    Table("procedures", "a procedure", _has_calls, (*CODE, *JOB, *CALLS), reported("stats", "procedure")),
    Table(
        "thread_procedures",
        "a procedure in one thread",
        _has_calls,
        (*CODE, *THREAD, *CALLS),
        reported("stats", "thread", "procedure"),
    ),
    Table("paths", "a call path", _has_paths, (*TREE, *CODE, *JOB, *CALLS), reported("stats", "procedure", tree=True)),
    Table(
        "callers",
        "a procedure and one of its callers",
        _has_paths,
        (*CODE, *_CALLER, *JOB, *CALLS),
        reported("callers", "procedure"),
    ),
    Table("samples", "a sampled procedure", _has_samples, (*CODE, *JOB, *SAMPLES), reported("profile", "procedure")),
    Table(
        "thread_samples",
        "a sampled procedure in one thread",
        _has_samples,
        (*CODE, *THREAD, *SAMPLES),
        reported("profile", "thread", "procedure"),
    ),
    Table(
        "statements",
        "a sampled statement",
        _has_samples,
        (*CODE, *_REGION, *JOB, *SAMPLES),
        reported("profile", "statement"),
    ),
    Table(
        "instructions",
        "a sampled instruction or pane",
        _has_samples,
        (*CODE, *_REGION, "instruction", *JOB, *SAMPLES),
        reported("profile", "instruction"),
    ),
    Table(
        "sample_paths",
        "a sampled call path",
        lambda collection: collection.profile and collection.profile.whole_stacks,
        (*TREE, *CODE, *JOB, *SAMPLES),
        reported("profile", "procedure", tree=True),
    ),
    Table(
        "svc",
        "a system call and a procedure that made it",
        lambda collection: collection.profile and collection.profile.system_calls.method,
        (*names("svc count exact"), *CODE, *JOB),
        reported("svc", "procedure"),
    ),
    Table(
        "requests",
        "the requests of one name",
        lambda collection: _has_calls(collection) and has_requests(collection),
        (*_REQUEST, *(metric.column for metric in PROCEDURE_METRICS), *JOB),
        reported("requests"),
    ),
    Table(
        "sql_statements",
        "an SQL statement and a procedure that ran it",
        lambda collection: collection.has_sql,
        (*names("statement calls elapsed_us max_us repeats request unfinished"), *CODE, *JOB),
        reported("sql", "procedure"),
    ),
    Table("events", "an event", _has_events, (*_EVENT, *THREAD, *CODE, "stack_id"), sources.events),
    Table("stacks", "a call stack of a thread", _has_events, (*TREE, *CODE, *THREAD, "is_last"), sources.stacks),
    Table(
        "locks",
        "a lock that threads waited for",
        lambda collection: collection.trace and {EventKind.LOCK, EventKind.WAIT} & {*collection.trace.kinds},
        (*_LOCK, *CODE, *JOB),
        reported("locks", "lock"),
    ),
    Table("heap", "a procedure that allocated", has_heap, (*CODE, *JOB, *_HEAP), reported("heap", "procedure")),
    Table(
        "heap_statements",
        "a statement that allocated",
        _has_heap_totals,
        (*CODE, "source", *JOB, *_HEAP),
        reported("heap", "statement"),
    ),
    Table(
        "heap_paths",
        "a call path that allocated, by statement",
        has_heap,
        (*TREE, *CODE, "source", *JOB, *_HEAP, *(f"cum_{name}" for name in _HEAP)),
        sources.heap_paths,
    ),
    Table(
        "heap_growth",
        "a statement whose live bytes keep growing",
        _has_heap_totals,
        (*CODE, "source", *JOB, *names("growth_bytes_per_s grown_bytes live_bytes")),
        reported("growth", "statement"),
    ),
    Table(
        "heap_history",
        "a statement of the program's own, at one time",
        _has_heap_totals,
        (*CODE, "source", *JOB, "time_us", "live_bytes"),
        sources.heap_history,
    ),
    Table("jobs", "a process", _always, (*JOB, "ppid", "user", *USAGE, *_OF_JOBS), reported("task", "job")),
    Table("threads", "a thread", _always, (*THREAD, *USAGE), reported("task", "thread")),
    Table(
        "skipped",
        "a native function that has no hook",
        lambda collection: _has_calls(collection) and collection.objects,
        names("program procedure address reason path build_id"),
        reported("skipped"),
    ),
    Table(
        "collections",
        "the collection, or one that was merged into it",
        _always,
        (*_ABOUT, *names("kernel processor processors memory_bytes unattributed_cpu_us")),
        sources.origins,
    ),
    Table("warnings", "a warning", _always, ("warning",), sources.warnings),
)
TABLES = {table.name: table for table in _TABLES}


def tables_of(collection: Collection) -> list[Table]:
    """The collection's tables, each with the origin's columns before its own, and the platform's after them."""
    added = platform_of(collection).tables or {name: () for name, table in TABLES.items() if table.is_in(collection)}
    return [replace(TABLES[name], columns=ORIGIN + TABLES[name].columns + more) for name, more in added.items()]


def main_table(collection: Collection) -> Table:
    """The one with the rows of `pex report --format json`."""
    if collection.trace or collection.profile:
        return find_table(collection, "events" if collection.trace else "samples")
    was_hooked = collection.overhead_removed_ns is not None or collection.has_calls
    return find_table(collection, "procedures" if was_hooked else "jobs")


def find_table(collection: Collection, name: str) -> Table:
    present = {table.name: table for table in tables_of(collection)}
    if name.lower() not in present:
        raise PexError(f"{collection.name} has no table {name}. Its tables are {', '.join(present)}.")
    return present[name.lower()]
