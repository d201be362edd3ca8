"""The size of a collection, and the time of its report, after a long run."""

from collections.abc import Iterator
from functools import partial

from benchmarks.bench import PROGRAMS, Bench, BenchmarkError, Command, progress
from benchmarks.environments import environment
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.memory.contenders import MEMORY, MEMRAY, MEMRAY_DATA, under_memray

FEW, MANY = 10_000_000, 100_000_000
MOST_GROWTH, MOST_OF_MEMRAY = 1.2, 0.1


def measure_size(bench: Bench) -> Iterator[Section]:
    few, many = ((bench.scratch / _collect(bench, count)).stat().st_size for count in (FEW, MANY))
    goal = f"The collection of a run ten times as long is at most {MOST_GROWTH} times as large"
    target = Target(MEMORY, goal, f"{many / few:.2f}", many / few <= MOST_GROWTH)
    rows = [[f"{FEW:,}", f"{few:,}"], [f"{MANY:,}", f"{many:,}"]]
    yield Section("The heap: size of the result", "A Python job parses JSON.", ["allocations", "bytes"], rows, [target])


def measure_report(bench: Bench) -> Iterator[Section]:
    place = environment(bench.pythons[0], MEMRAY)
    progress(f"{MEMRAY}, {MANY:,} allocations")
    bench.run(under_memray(place.python, PROGRAMS / "churn.py", str(MANY)))
    reports: dict[str, Command] = {
        "pex report --type heap": [bench.pex, "report", _collect(bench, MANY), "--type", "heap"],
        "memray summary": [place.python, "-m", MEMRAY, "summary", MEMRAY_DATA],
    }
    runs = interleave("heap reports", {name: partial(bench.run, each) for name, each in reports.items()}, bench.rounds)
    ours, theirs = times = [min(run.seconds for run in each) for each in runs.values()]
    goal = f"The report of {MANY:,} allocations takes at most {MOST_OF_MEMRAY} of memray's time"
    target = Target(MEMORY, goal, f"{ours / theirs:.3f}", ours / theirs <= MOST_OF_MEMRAY)
    rows = [[f"`{name}`", f"{seconds:.2f} s"] for name, seconds in zip(reports, times, strict=True)]
    method = f"The least elapsed time of the whole command. Both show what held the peak. With {place.versions}."
    yield Section("The heap: time of the report", method, ["report", "time"], rows, [target])


def _collect(bench: Bench, allocations: int) -> str:
    progress(f"{MEMORY}, {allocations:,} allocations")
    bench.collect(MEMORY, [bench.pythons[0].path, PROGRAMS / "churn.py", str(allocations)], name := "long.pex")
    if (counted := sum(row["allocations"] for row in bench.rows(name, "--type", "heap"))) < allocations:
        raise BenchmarkError(f"{MEMORY} counted {counted:,} of the {allocations:,} allocations.")
    return name
