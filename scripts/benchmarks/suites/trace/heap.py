"""The time that tracing Python's heap adds to a program, beside memray."""

from collections.abc import Iterator

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.costs import under_pex
from benchmarks.lockstep import Contender, Job
from benchmarks.page import Section
from benchmarks.suites.python.workloads import WORKLOADS, environments, race_workloads, workload
from pex.records.reader import read_collection

PEX, MEMRAY = "*HEAP", "memray"
OPTIONS = ["run", "--trace-python-allocators", "--quiet", "--force", "--output", "memray.bin"]


def measure(bench: Bench) -> Iterator[Section]:
    definition = bench.definition("heap", type="*TRACE", trctype=[PEX], maxstg=2_000_000)
    for place in environments(bench, MEMRAY):
        python, *arguments = command = workload(place, *WORKLOADS)
        profilers = under_pex(bench, PEX, definition, command, _check_events)
        profilers[MEMRAY] = Contender([python, "-m", MEMRAY, *OPTIONS, *arguments])
        note = f"memray traces Python's allocators too. No event was lost. With {place.versions}."
        yield race_workloads(bench, place, profilers, turns=10).section("tracing the heap", note, {(PEX, MEMRAY): 1})


def _check_events(bench: Bench, name: str, _: Job) -> None:
    collection = read_collection(bench.scratch / name)
    if collection.lost or not collection.trace or "python" not in collection.trace.objects:
        raise BenchmarkError(f"The trace of the heap lacks events: {collection.lost} were lost.")
