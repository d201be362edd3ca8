"""The time that tracing Python's heap adds to a program, beside memray."""

from collections.abc import Iterator

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.environments import environment
from benchmarks.measure import Ratio, added_ratio, interleave, mean_ratio, noise, steady_time
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import PLAIN
from benchmarks.suites.python.workloads import REQUIREMENTS, WORKLOADS, Workload
from pex.model.events.kinds import EventKind
from pex.records.reader import read_collection

PEX = "*HEAP"
MEMRAY = "memray run --trace-python-allocators"
COLLECTION = "heap.pex"
STORAGE_KB = 2_000_000


def measure(bench: Bench) -> Iterator[Section]:
    definition = bench.scratch / "heap.toml"
    definition.write_text(f'type = "*TRACE"\ntrctype = ["*HEAP"]\nmaxstg = {STORAGE_KB}\n')
    for python in bench.pythons:
        place = environment(python, *REQUIREMENTS, "memray")
        results = {name: _race(Workload(bench, place, name), str(definition)) for name in WORKLOADS}
        mean = mean_ratio([ratio for _, ratio in results.values()])
        target = Target(
            place.title,
            f"Tracing the heap adds no more time than `{MEMRAY}` does",
            f"{mean} of its added time",
            mean.meets(lambda ratio: ratio <= 1),
        )
        method = (
            "Elapsed time, as a multiple of that with no profiler. It is taken inside the program, as the sum of each "
            f"step's least time in any round. No event was lost. With {place.versions}."
        )
        columns = ["workload", "allocations", f"`{PEX}`", "memray", "added time, of memray's"]
        rows = [[name, *cells, str(ratio)] for name, (cells, ratio) in results.items()]
        rows.append(["geometric mean", "", "", "", str(mean)])
        yield Section(f"{place.title}: slowdown when the heap is traced", method, columns, rows, [target])


def _race(workload: Workload, definition: str) -> tuple[list[str], Ratio]:
    bench = workload.bench
    command = workload.command(f"--steps={len(workload.run(f'--seconds={bench.seconds}').json()['steps'])}")
    python, *arguments = command
    memray = ["-m", *MEMRAY.split(), "--quiet", "--force", "--output", "memray.bin"]
    contenders = {
        PLAIN: lambda: bench.run(command),
        PEX: lambda: bench.collect(definition, command, COLLECTION),
        MEMRAY: lambda: bench.run([python, *memray, *arguments]),
    }
    runs = interleave(f"{workload.environment.title}, {workload.name}, heap", contenders, bench.rounds)
    steps = {name: [outcome.json()["steps"] for outcome in runs[name]] for name in runs}
    plain, ours, theirs = (steady_time(steps[name]) for name in contenders)
    cells = [f"{_allocations(workload):,}", f"{ours / plain:.2f}", f"{theirs / plain:.2f}"]
    return cells, added_ratio(ours, theirs, plain, noise(steps[PLAIN]))


def _allocations(workload: Workload) -> int:
    """Those of Python's allocator in the last run. An event that is lost costs less, which would flatter pex."""
    collection = read_collection(workload.bench.scratch / COLLECTION)
    trace = collection.trace
    if collection.lost or not trace or "python" not in trace.objects:
        raise BenchmarkError(f"The trace of {workload.name} lacks events: {collection.lost} were lost.")
    python = trace.objects.index("python")
    return sum(int((batch.are(EventKind.ALLOC) & (batch.object == python)).sum()) for batch in trace.batches())
