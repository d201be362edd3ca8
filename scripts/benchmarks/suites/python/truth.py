"""Whether each shape of Python call gets the share of the CPU that it has with no profiler."""

import marshal
from collections.abc import Iterator

from benchmarks.bench import PROGRAMS, Bench
from benchmarks.lockstep import Contender
from benchmarks.page import Section
from benchmarks.shares import Times, shares

PROGRAM = PROGRAMS / "call_shapes.py"
SHAPES = (
    *("functions", "methods", "properties", "callbacks", "recursion", "exceptions"),
    *("generators", "expressions", "delegation", "coroutines"),
)


def measure(bench: Bench) -> Iterator[Section]:
    output = bench.scratch / "truth.pstats"

    def by_cprofile() -> Times:
        return {name: cumulative for (*_, name), (*_, cumulative, _) in marshal.loads(output.read_bytes()).items()}

    for python in bench.pythons:
        peers = {"cProfile": (Contender([python.path, "-m", "cProfile", "-o", output, PROGRAM], fewer=4), by_cprofile)}
        note = "cProfile has only elapsed time, and does a quarter of the work."
        yield shares(bench, f"Python {python.name}", [python.path, PROGRAM], SHAPES, peers, note)
