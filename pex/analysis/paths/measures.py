"""The metrics that a collection has for its call paths, and the choice of one."""

from dataclasses import dataclass
from typing import Literal

from pex.analysis.platform import platform_of
from pex.analysis.stacks.requests import has_requests
from pex.analysis.stacks.totals import grand_totals, measured
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.events.kinds import EventKind
from pex.model.metrics import (
    AWAIT_SAMPLES,
    BREAKDOWN_METRICS,
    CALLS,
    CPU,
    ELAPSED,
    HEAP_METRICS,
    SVC_CALLS,
    WAIT,
    WAIT_CAUSE_SAMPLES,
    Metric,
    Unit,
)

_PARTS = (*BREAKDOWN_METRICS, *WAIT_CAUSE_SAMPLES.values(), AWAIT_SAMPLES)
_HELD, _ALLOCATED = ("peak_bytes", "unfreed_bytes", "unfreed_blocks"), ("bytes", "allocations")
_MAPPED = ("mapped_bytes", "still_mapped_bytes")
HEAP_SAMPLE_TYPES = {
    "allocations": "alloc_objects",
    "bytes": "alloc_space",
    "unfreed_blocks": "inuse_objects",
    "unfreed_bytes": "inuse_space",
    "peak_bytes": "peak_space",
}
"""What pprof calls the heap's metrics, in its usual order."""


@dataclass(frozen=True)
class Measure:
    metric: Metric
    source: Literal["calls", "samples", "heap"]

    @property
    def name(self) -> str:
        return self.metric.name

    @property
    def sample_type(self) -> str:
        return HEAP_SAMPLE_TYPES.get(self.name, self.name)


def measures(collection: Collection) -> list[Measure]:
    """The first is the one that the default report ranks by."""
    calls, samples, heap = _of_calls(collection), _of_samples(collection), _of_heap(collection)
    if collection.trace:
        return calls + heap + samples if EventKind.CALL in collection.trace.kinds else heap + samples + calls
    return calls + samples + heap if collection.profile or has_requests(collection) else heap + calls


def carried(collection: Collection, chosen: Measure) -> list[Measure]:
    """For a format that holds many metrics: all but the parts of a time that are 0 everywhere."""
    totals = grand_totals(collection)
    if profile := collection.profile:
        totals |= {metric.name: int(profile.stacks[metric.name].sum()) for metric in profile.metrics}
    return [each for each in measures(collection) if each == chosen or each.metric not in _PARTS or totals[each.name]]


def choose(collection: Collection, word: str | None) -> Measure:
    """`word` is a metric's name, or a report's column of it."""
    offered = measures(collection)
    if word is None:
        return offered[0]
    bare = word.strip().lower().removeprefix("inline_")
    bare = platform_of(collection).column_aliases.get(bare, bare)
    for measure in offered:
        if bare in (measure.name, measure.metric.column, measure.metric.title.lower(), measure.sample_type):
            return measure
    names = ", ".join(measure.name for measure in offered)
    raise PexError(f"{collection.name} has no metric {word}. Choose from {names}.")


def call_times(collection: Collection) -> list[str]:
    """The names of the times that were measured for counted calls."""
    return [measure.name for measure in _of_calls(collection) if measure.metric.unit is Unit.NANOSECONDS]


def _of_calls(collection: Collection) -> list[Measure]:
    names = measured(collection)
    metrics = [metric for metric in platform_of(collection).metrics if metric.name in names]
    return [Measure(metric, "calls") for metric in (*metrics, CALLS)] if collection.has_calls else []


def _of_samples(collection: Collection) -> list[Measure]:
    """Times are samples times the interval. A metric that the calls have too is taken from them."""
    profile = collection.profile
    if profile is None or not len(profile.stacks):
        return []
    times = () if collection.has_calls else (ELAPSED, CPU, WAIT)
    counts = (SVC_CALLS,) if profile.system_calls.method else ()
    sampled = (metric for metric in profile.metrics if metric.name not in measured(collection))
    return [Measure(metric, "samples") for metric in (*sampled, *times, *counts)]


def _of_heap(collection: Collection) -> list[Measure]:
    heap, trace = collection.heap, collection.trace
    if heap and len(heap.stacks):
        names = [*_HELD, *_ALLOCATED, *(name for name in _MAPPED if heap.stacks["mapped_bytes"].any())]
    elif trace and EventKind.ALLOC in trace.counts():
        names = [*_HELD, *_ALLOCATED] if EventKind.FREE in trace.kinds else [*_ALLOCATED]
    else:
        return []
    metrics = {metric.name: metric for metric in HEAP_METRICS}
    return [Measure(metrics[name], "heap") for name in names]
