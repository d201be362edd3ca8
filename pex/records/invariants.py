"""The model's rules. The writer holds a collection to them before it writes, and the reader before it returns."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pex.model import slowest
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, empty_column
from pex.model.heap import MOST_POINTS, Heap
from pex.model.job import Usage
from pex.model.latencies import UNBOUNDED_NS, Entry
from pex.model.metrics import (
    CALL_COUNTS,
    ERROR_METRICS,
    HEAP_METRICS,
    HEAP_VARIANCES,
    JOB_METRICS,
    OPTIONAL_METRICS,
    PATH_LABELS,
    PROCEDURE_METRICS,
    SAMPLE_METRICS,
    SAMPLES,
    WAIT_SAMPLES,
    Label,
    Metric,
)
from pex.model.samples.located import LocatedStacks
from pex.model.samples.profile import STATES, Profile
from pex.model.stacks import StackTable
from pex.records.errors import Invalid
from pex.records.schema.kinds import LARGEST, Values, whole_numbers

# Totals are estimated in floating point, so this stays a little below LARGEST.
_LARGEST_TOTAL = 9.2e18


def check(collection: Collection) -> None:
    _check_jobs(collection)
    if speed := collection.speed:
        _check_range("the machine's speed", [speed.cpu_ns, speed.work_ps, speed.mean_work_ps], 1, LARGEST)
    tree, procedures = collection.tree, collection.procedures
    _check_calls("call tree", tree, collection, PROCEDURE_METRICS + OPTIONAL_METRICS + ERROR_METRICS)
    _check_calls("procedure table", procedures, collection, PROCEDURE_METRICS + ERROR_METRICS)
    _check_figures("procedure table", procedures.cumulative, len(procedures), PROCEDURE_METRICS + ERROR_METRICS)
    if len(tree) and not collection.hierarchical:
        raise Invalid("a flat collection has a call tree")
    _check_parents("call path", tree.parent, tree.thread)
    objects = [function.object for function in collection.skipped]
    _check_range("the skipped functions' objects", objects, 0, len(collection.objects) - 1)
    _check_totals(collection)
    _check_slowest(collection.slowest, collection)
    _check_sql(collection)
    if collection.profile:
        _check_code(collection.profile, len(collection.symbols))
        _check_samples(collection.profile, len(collection.threads))
    if collection.heap:
        _check_code(collection.heap, len(collection.symbols))
        _check_heap(collection.heap, len(collection.threads))
    if collection.trace:
        _check_stacks(collection.trace.stacks, collection)


def _check_stacks(stacks: StackTable, collection: Collection) -> None:
    _check_column("the call stacks' symbols", stacks.location, len(stacks), NONE, len(collection.symbols) - 1)
    _check_column("the call stacks' threads", stacks.thread, len(stacks), NONE, len(collection.threads) - 1)
    _check_parents("call stack", stacks.parent, stacks.thread)


def _check_sql(collection: Collection) -> None:
    rows = collection.sql
    symbols = [symbol for row in rows for symbol in (row.request, row.caller)]
    _check_range("the statements' symbols", symbols, NONE, len(collection.symbols) - 1)
    _check_range("the statements' threads", [row.thread for row in rows], NONE, len(collection.threads) - 1)
    for name in ("calls", "unfinished", "elapsed_ns", "longest_ns", "most_in_request"):
        _check_total(name, sum(getattr(row, name) for row in rows))


def _check_slowest(table: StackTable, collection: Collection) -> None:
    _check_stacks(table, collection)
    _check_range("the slowest requests' symbols", table.location, 0, len(collection.symbols) - 1)
    columns = table.metrics | table.labels
    for name in [metric.name for metric in slowest.METRICS] + [label.name for label in slowest.LABELS]:
        _check_column(
            f"the slowest requests' {name} figures", columns.get(name, empty_column()), len(table), 0, LARGEST
        )
        _check_total(name, 4 * _total(table[name]))


def _check_jobs(collection: Collection) -> None:
    for number, job in enumerate(collection.jobs):
        if job.parent is not None and not 0 <= job.parent < number:
            raise Invalid(f"the parent of job {job.pid} is not an earlier job")
    _check_range("the jobs' origins", [job.origin for job in collection.jobs], 0, len(collection.origins_or_self) - 1)
    _check_range("the threads' jobs", [thread.job for thread in collection.threads], 0, len(collection.jobs) - 1)
    _check_usage("jobs", [job.usage for job in collection.jobs])
    _check_usage("threads", [thread.usage for thread in collection.threads])


def _check_usage(title: str, usages: Sequence[Usage]) -> None:
    names = set[str]().union(*usages)
    _check_names(title, names, JOB_METRICS + OPTIONAL_METRICS)
    for metric in (metric for metric in JOB_METRICS + OPTIONAL_METRICS if metric.name in names):
        figures = [usage[metric.name] for usage in usages if metric.name in usage]
        _check_range(f"the {title}' {metric.name} figures", figures, 0, LARGEST)
        if not metric.is_peak:
            _check_total(metric.name, sum(map(float, figures)))


def _check_calls(title: str, table: StackTable, collection: Collection, metrics: Iterable[Metric]) -> None:
    _check_column(f"the {title}'s symbols", table.location, len(table), 0, len(collection.symbols) - 1)
    _check_column(f"the {title}'s threads", table.thread, len(table), NONE, len(collection.threads) - 1)
    for name in (metric.name for metric in CALL_COUNTS):
        _check_column(f"the {title}'s {name} counts", table.metrics.get(name, empty_column()), len(table), 0, LARGEST)
    _check_figures(title, table.metrics, len(table), (*CALL_COUNTS, *metrics))
    _check_figures(title, table.labels, len(table), PATH_LABELS)
    latencies = table.latencies
    highest = {"row": len(table) - 1, "kind": max(Entry)}
    for name, column in vars(latencies).items():
        _check_column(f"the {title}'s latencies", column, len(latencies), 0, highest.get(name, UNBOUNDED_NS))
    _check_total("latency", 2 * _total(latencies.count))


def _check_figures(title: str, figures: Mapping[str, Column], length: int, metrics: Iterable[Metric | Label]) -> None:
    _check_names(title, figures, metrics)
    for name, column in figures.items():
        _check_column(f"the {title}'s {name} figures", column, length, 0, LARGEST)


def _check_parents(noun: str, parent: Column, thread: Column) -> None:
    _check_column(f"the {noun}s' parents", parent, len(thread), NONE, len(thread) - 1)
    if (parent >= np.arange(len(parent))).any():
        raise Invalid(f"a {noun}'s parent is not an earlier row")
    if ((thread[parent] != thread) & (parent != NONE)).any():
        raise Invalid(f"a {noun}'s parent is in another thread")


def _check_code(code: LocatedStacks, symbols: int) -> None:
    locations, extents = code.locations, code.extents
    for title, rows, count in (
        ("places' symbols", [location.symbol for location in locations], symbols),
        ("places' sources", [location.source for location in locations], len(code.sources)),
        ("places' images", [location.image for location in locations], len(code.images)),
        ("places' ends", [(location.address or 0) + location.size for location in locations], LARGEST),
        ("extents' symbols", [extent.symbol for extent in extents], symbols),
        ("extents' sources", [extent.source for extent in extents], len(code.sources)),
    ):
        _check_range(f"the {title}", [row for row in rows if row is not None], 0, count - 1)


def _check_heap(heap: Heap, threads: int) -> None:
    stacks, growth = heap.stacks, heap.growth
    for title, column, length, lowest, highest in (
        ("heap stacks' places", stacks.location, len(stacks), 0, len(heap.locations) - 1),
        ("heap stacks' threads", stacks.thread, len(stacks), NONE, threads - 1),
        ("heap stacks' bytes", stacks.metrics.get("bytes", empty_column()), len(stacks), 0, LARGEST),
        ("heap stacks' allocations", stacks.metrics.get("allocations", empty_column()), len(stacks), 0, LARGEST),
        ("growth points' intervals", np.diff(growth.time_ns, prepend=0), len(growth.time_ns), 0, LARGEST),
        ("growth's stacks", growth.stack, len(growth), 0, len(stacks) - 1),
        ("growth's points", growth.point, len(growth), 0, len(growth.time_ns) - 1),
        ("growth's changes", growth.change, len(growth), -LARGEST, LARGEST),
    ):
        _check_column(f"the {title}", column, length, lowest, highest)
    if len(growth.time_ns) > MOST_POINTS:
        raise Invalid(f"the heap has more than {MOST_POINTS} growth points")
    _check_parents("heap stack", stacks.parent, stacks.thread)
    _check_figures("heap", stacks.metrics, len(stacks), (*HEAP_METRICS, *HEAP_VARIANCES.values()))
    _check_figures("heap", stacks.labels, len(stacks), ())
    for name, column in (*stacks.metrics.items(), ("growth", abs(growth.change))):
        _check_total(name, _total(column))


def _check_samples(profile: Profile, threads: int) -> None:
    stacks, timed, calls = profile.stacks, profile.timed_samples, profile.system_calls
    if profile.interval_ns <= 0:
        raise Invalid("the profile has no interval")
    for title, column, length, lowest, highest in (
        ("stacks' places", stacks.location, len(stacks), 0, len(profile.locations) - 1),
        ("stacks' threads", stacks.thread, len(stacks), NONE, threads - 1),
        ("stacks' samples", stacks.metrics.get(SAMPLES.name, empty_column()), len(stacks), 0, LARGEST),
        ("stacks' wait samples", stacks.metrics.get(WAIT_SAMPLES.name, empty_column()), len(stacks), 0, LARGEST),
        ("moments' stacks", timed.stack, len(timed), 0, len(stacks) - 1),
        ("moments' times", timed.time_ns, len(timed), 0, LARGEST),
        ("moments' counts", timed.count, len(timed), 0, LARGEST),
        ("moments' states", timed.waiting, len(timed), 0, len(STATES) - 1),
        ("system calls' stacks", calls.stack, len(calls), 0, len(stacks) - 1),
        ("system calls' names", calls.name, len(calls), 0, len(calls.names) - 1),
        ("system calls' counts", calls.count, len(calls), 0, LARGEST),
    ):
        _check_column(f"the {title}", column, length, lowest, highest)
    _check_parents("stack", stacks.parent, stacks.thread)
    _check_figures("profile", stacks.metrics, len(stacks), SAMPLE_METRICS)
    _check_figures("profile", stacks.labels, len(stacks), PATH_LABELS)
    _check_total("samples", sum(map(_total, stacks.metrics.values())))
    _check_total("moments", _total(timed.count))
    _check_total("system calls", _total(calls.count))


def _check_totals(collection: Collection) -> None:
    """A report's sums must not overflow into negative figures."""
    tree, procedures = collection.tree, collection.procedures
    in_tree = {name: _total(column) for name, column in tree.metrics.items()}
    for name, total in in_tree.items():
        _check_total(name, total)
    for name, column in procedures.metrics.items():
        _check_total(name, in_tree.get(name, 0) + _total(column))
    # Cumulative figures of different procedures overlap, so only those of one procedure add up to anything.
    for name, column in procedures.cumulative.items():
        _check_total(name, in_tree.get(name, 0) + float(np.bincount(procedures.location, column).max(initial=0)))


def _total(column: Column) -> float:
    return float(column.sum(dtype=np.float64))


def _check_total(name: str, total: float) -> None:
    if total > _LARGEST_TOTAL:
        raise Invalid(f"the {name} figures add up to more than {_LARGEST_TOTAL:g}")


def _check_names(title: str, names: Iterable[str], metrics: Iterable[Metric | Label]) -> None:
    if unknown := set(names) - {metric.name for metric in metrics}:
        raise Invalid(f"{min(unknown)} is not a metric of the {title}")


def _check_column(title: str, column: Column, length: int, lowest: int, highest: int) -> None:
    if len(column) != length:
        raise Invalid(f"{title} number {len(column)}, for {length} rows")
    _check_range(title, column, lowest, highest)


def _check_range(title: str, values: Values, lowest: int, highest: int) -> None:
    try:
        whole_numbers(values, lowest, highest)
    except Invalid as error:
        raise Invalid(f"among {title}, {error}") from None
