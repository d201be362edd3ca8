"""The time that measuring Python's heap adds to a program, beside memray."""

from collections.abc import Iterator

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.costs import under_pex
from benchmarks.lockstep import Contender, Job
from benchmarks.page import Section
from benchmarks.suites.memory.contenders import (
    MEMORY,
    MEMRAY,
    SAMPLED_NOTE,
    measured_by_pex,
    under_memray,
    with_sampling_target,
)
from benchmarks.suites.python.workloads import WORKLOADS, environments, race_workloads, workload
from pex.records.reader import read_collection

TRACED = "*HEAP"


def measure(bench: Bench) -> Iterator[Section]:
    trace = bench.definition("heap", type="*TRACE", trctype=[TRACED], maxstg=2_000_000)
    for place in environments(bench, MEMRAY):
        command = workload(place, *WORKLOADS)
        profilers = measured_by_pex(bench, command) | under_pex(bench, TRACED, trace, command, _check_events)
        profilers[MEMRAY] = Contender(under_memray(*command))
        note = f"{SAMPLED_NOTE} memray traces Python's allocators too. No event was lost. With {place.versions}."
        costs = race_workloads(bench, place, profilers)
        limits = {(MEMORY, MEMRAY): 0.333, (TRACED, MEMRAY): 1}
        yield with_sampling_target(costs.section("the heap", note, limits), costs)


def _check_events(bench: Bench, name: str, _: Job) -> None:
    collection = read_collection(bench.scratch / name)
    if collection.lost or not collection.trace or "python" not in collection.trace.objects:
        raise BenchmarkError(f"The trace of the heap lacks events: {collection.lost} were lost.")
