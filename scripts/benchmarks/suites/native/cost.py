"""The time that CALLTREE and its peers add to each native call."""

from collections.abc import Iterator

from benchmarks.bench import Bench, BenchmarkError, Outcome
from benchmarks.measure import added_ratio, interleave, mean_ratio, noise, steady_time
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools
from benchmarks.suites.native.shapes import SHAPES, TURNS, shapes_command, turn_times
from benchmarks.suites.native.tools import CALLGRIND, CALLTREE, PLAIN, UFTRACE

PROFILERS = (CALLTREE, UFTRACE, CALLGRIND)
LIMIT = 0.4
CALLS_FOR_A_SECOND = 2_000_000
"""Of each shape. uftrace writes 32 bytes for every one."""


def measure(bench: Bench) -> Iterator[Section]:
    rows, ratios = [], {}
    for shape, calls_in_repeat in SHAPES.items():
        repeats = max(1, round(bench.seconds * CALLS_FOR_A_SECOND / TURNS / calls_in_repeat))
        calls = repeats * calls_in_repeat * TURNS
        runs = _race(bench, shape, repeats)
        _check_counts(bench, shape, calls)
        turns = {name: [turn_times(outcome, shape, "elapsed") for outcome in runs[name]] for name in runs}
        times = {name: steady_time(turns[name]) for name in turns}
        ratios[shape] = added_ratio(times[CALLTREE], times[UFTRACE], times[PLAIN], noise(turns[PLAIN]))
        each = [times[PLAIN], *(times[profiler] - times[PLAIN] for profiler in PROFILERS)]
        rows.append([shape, *(f"{seconds / calls * 1e9:.1f} ns" for seconds in each), str(ratios[shape])])
    mean = mean_ratio(list(ratios.values()))
    rows.append(["geometric mean", *[""] * (len(PROFILERS) + 1), str(mean)])
    worst = max(ratios, key=lambda shape: ratios[shape].value or 0)
    target = Target(
        "C",
        f"CALLTREE adds to a call at most {LIMIT} of what uftrace adds",
        f"{mean}, and {ratios[worst]} at worst ({worst})",
        mean.meets(lambda ratio: ratio <= LIMIT),
    )
    method = (
        "The elapsed time of one call with no profiler, and what each profiler adds to it. It is taken inside the "
        f"program, as the sum of each turn's least time in any round. {tools.versions(bench)}"
    )
    columns = ["calls", PLAIN, *PROFILERS, f"{CALLTREE} / {UFTRACE}"]
    yield Section("C: added time for each call", method, columns, rows, [target])


def _race(bench: Bench, shape: str, repeats: int) -> dict[str, list[Outcome]]:
    command = shapes_command(bench, {shape: repeats})
    contenders = {
        PLAIN: lambda: bench.run(command),
        CALLTREE: lambda: bench.collect(CALLTREE, command, "cost.pex"),
        UFTRACE: lambda: tools.under_uftrace(bench, command),
        CALLGRIND: lambda: tools.under_callgrind(bench, command),
    }
    return interleave(f"C, cost, {shape}", contenders, bench.rounds)


def _check_counts(bench: Bench, shape: str, calls: int) -> None:
    """A profiler that missed a function would seem cheap."""
    counted = {
        CALLTREE: sum(row["calls"] for row in bench.rows("cost.pex", "--flat")),
        UFTRACE: sum(count for _, count in tools.uftrace_functions(bench).values()),
    }
    for profiler, count in counted.items():
        if count < calls:
            raise BenchmarkError(f"{profiler} counted {count:,} of the {calls:,} calls of {shape}.")
