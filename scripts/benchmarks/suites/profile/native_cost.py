"""How much sampling slows a native job, and the size of what it leaves, beside perf."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.bench import Bench
from benchmarks.measure import interleave, steady_time
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import PLAIN
from benchmarks.suites.profile import peers
from benchmarks.suites.profile.peers import JOB, PERF
from benchmarks.suites.profile.split import native_split

DEPTHS = (1, 40, 400)
SIZE_LIMIT = 0.05


def measure(bench: Bench) -> Iterator[Section]:
    results = {depth: _race(bench, depth) for depth in DEPTHS}
    rows = [
        [str(depth), f"{ours:.3f}", f"{theirs:.3f}", f"{size:,}", f"{their_size:,}"]
        for depth, (ours, theirs, size, their_size) in results.items()
    ]
    ours, theirs = (100 * (geometric_mean(result[column] for result in results.values()) - 1) for column in (0, 1))
    size = max(size / their_size for _, _, size, their_size in results.values())
    peer = "`perf record --call-graph dwarf`"
    targets = [
        Target(
            "C", f"Sampling slows a job by no more than {peer}", f"{ours:.1f}% against {theirs:.1f}%", ours <= theirs
        ),
        Target("C", "The collection is at most a twentieth of perf's file", f"1/{1 / size:.0f}", size <= SIZE_LIMIT),
    ]
    method = (
        "A C program computes at the end of a chain of calls. Elapsed time at 1 ms is a multiple of that with no "
        "profiler, taken inside the program as the sum of each turn's least time in any round. "
        f"With {peers.perf_version(bench)}."
    )
    columns = ["frames", f"`{JOB}`", PERF, "bytes of the collection", "bytes of perf's file"]
    yield Section("C: slowdown and size when sampled", method, columns, rows, targets)


def _race(bench: Bench, depth: int) -> tuple[float, float, int, int]:
    command = native_split(bench, bench.seconds, depth)
    contenders = {
        PLAIN: lambda: bench.run(command),
        JOB: lambda: bench.collect(peers.definition(bench, JOB), command, "cost.pex"),
        PERF: lambda: peers.under_perf(bench, command, "--call-graph", "dwarf"),
    }
    runs = interleave(f"C, sampled, {depth} frames", contenders, bench.rounds)
    plain, ours, theirs = (steady_time([outcome.json()["turns"] for outcome in runs[name]]) for name in contenders)
    size, their_size = ((bench.scratch / name).stat().st_size for name in ("cost.pex", peers.PERF_DATA))
    return ours / plain, theirs / plain, size, their_size
