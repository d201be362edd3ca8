"""The time of a whole `pex run` of g++ with cc1plus hooked: the first time, and once its plan is cached."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import PLAIN, Bench, BenchmarkError, Command
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import installed

FIRST, CACHED = "the first time", "cached"
LIMITS = {FIRST: 12, CACHED: 5}


def compilation(bench: Bench) -> tuple[str, Command]:
    """A definition, and the command for it."""
    definition = bench.definition("cc1plus", type="*STATS", dtaorg="*HIER", pgm=["cc1plus"])
    return definition, [installed("g++"), "-O1", "-c", Path(__file__).with_name("small.cc")]


def measure(bench: Bench) -> Iterator[Section]:
    definition, command = compilation(bench)

    def hooked(is_first: bool) -> float:
        if is_first:
            shutil.rmtree(bench.library, ignore_errors=True)
        return bench.collect(definition, command, "compiler.pex").seconds

    contenders = {FIRST: lambda: hooked(True), PLAIN: lambda: bench.run(command).seconds, CACHED: lambda: hooked(False)}
    times = interleave("g++", contenders, bench.rounds)
    if (calls := sum(row["calls"] for row in bench.rows("compiler.pex", "--flat"))) < 1_000_000:
        raise BenchmarkError(f"Only {calls:,} calls of cc1plus were counted.")
    ratios = {
        name: median(ours / plain for ours, plain in zip(times[name], times[PLAIN], strict=True)) for name in times
    }
    rows = [[name, f"{median(times[name]):.2f} s", f"{ratios[name]:.1f}"] for name in (PLAIN, *LIMITS)]
    goal = "The whole `pex run`, {}, takes at most {} times the plain run"
    targets = [
        Target("g++", goal.format(name, most), f"{ratios[name]:.1f}", ratios[name] <= most)
        for name, most in LIMITS.items()
    ]
    method = f"The elapsed time of `g++ -O1 -c small.cc`, with {calls:,} calls, as the median of the rounds."
    yield Section("g++ with cc1plus hooked", method, ["run", "elapsed", "ratio"], rows, targets)
