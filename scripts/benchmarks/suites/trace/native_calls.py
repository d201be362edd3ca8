"""The time that tracing adds to each native call, and the bytes that it takes, beside uftrace."""

from collections.abc import Iterator

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.measure import Ratio, added_ratio, interleave, mean_ratio, noise, steady_time
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools
from benchmarks.suites.native.shapes import SHAPES, TURNS, shapes_command, turn_times
from benchmarks.suites.native.tools import PLAIN, UFTRACE

CALLTRACE = "CALLTRACE"
LIMIT, MOST_BYTES = 0.5, 12
CALLS_FOR_A_SECOND = 2_000_000


def measure(bench: Bench) -> Iterator[Section]:
    results = {shape: _race(bench, shape) for shape in SHAPES}
    mean = mean_ratio([ratio for _, ratio, _ in results.values()])
    rows = [
        [shape, *(f"{seconds * 1e9:.1f} ns" for seconds in each), str(ratio), f"{size:.1f}"]
        for shape, (each, ratio, size) in results.items()
    ]
    rows.append(["geometric mean", "", "", "", str(mean), ""])
    size = max(size for _, _, size in results.values())
    targets = [
        Target(
            "C", f"Tracing calls adds at most {LIMIT} of what uftrace adds", str(mean), mean.meets(lambda x: x <= LIMIT)
        ),
        Target("C", f"A call event takes at most {MOST_BYTES} bytes on disk", f"{size:.1f}", size <= MOST_BYTES),
    ]
    method = (
        "The elapsed time of one call with no profiler, and what each tracer adds to it. It is taken inside the "
        "program, as the sum of each turn's least time in any round. A call is two events. " + tools.versions(bench)
    )
    columns = ["calls", PLAIN, CALLTRACE, UFTRACE, f"{CALLTRACE} / {UFTRACE}", "bytes for an event"]
    yield Section("C: tracing calls", method, columns, rows, targets)


def _race(bench: Bench, shape: str) -> tuple[list[float], Ratio, float]:
    repeats = max(1, round(bench.seconds * CALLS_FOR_A_SECOND / TURNS / SHAPES[shape]))
    calls, command = repeats * SHAPES[shape] * TURNS, shapes_command(bench, {shape: repeats})
    contenders = {
        PLAIN: lambda: bench.run(command),
        CALLTRACE: lambda: bench.collect(CALLTRACE, command, "calls.pex"),
        UFTRACE: lambda: tools.under_uftrace(bench, command),
    }
    runs = interleave(f"C, traced, {shape}", contenders, bench.rounds)
    if (counted := sum(row["calls"] for row in bench.rows("calls.pex", "--type", "stats", "--flat"))) < calls:
        raise BenchmarkError(f"{CALLTRACE} counted {counted:,} of the {calls:,} calls of {shape}.")
    turns = {name: [turn_times(outcome, shape, "elapsed") for outcome in runs[name]] for name in runs}
    plain, ours, theirs = (steady_time(turns[name]) for name in contenders)
    each = [seconds / calls for seconds in (plain, ours - plain, theirs - plain)]
    size = (bench.scratch / "calls.pex").stat().st_size / (2 * counted)
    return each, added_ratio(ours, theirs, plain, noise(turns[PLAIN])), size
