"""The time that tracing calls adds to a Python job, beside VizTracer."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.page import Section
from benchmarks.suites.python.workloads import beside, counted_by_pex, environments, race_workloads

CALLTRACE, VIZTRACER = "CALLTRACE", "VizTracer"


def measure(bench: Bench) -> Iterator[Section]:
    for place in environments(bench, "viztracer"):
        profilers = counted_by_pex(bench, place, CALLTRACE, CALLTRACE) | {VIZTRACER: beside(place, "viztracer")}
        note = f"Like pex, {VIZTRACER} leaves out C functions. With {place.versions}."
        yield race_workloads(bench, place, profilers).section("tracing calls", note, {(CALLTRACE, VIZTRACER): 0.5})
