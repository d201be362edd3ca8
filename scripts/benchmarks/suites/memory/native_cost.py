"""The time that measuring the heap adds to a C program, beside heaptrack."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.costs import Costs, race
from benchmarks.lockstep import Contender
from benchmarks.page import Section
from benchmarks.suites.memory.contenders import MEMORY, SAMPLED_NOTE, measured_by_pex, with_sampling_target
from benchmarks.suites.native import tools

HEAPTRACK = "heaptrack"
REPEATS = {"churn": 100_000, "tree": 20_000, "records": 10_000}


def compiled(bench: Bench) -> Path:
    return tools.compiled(bench, Path(__file__).with_name("allocations.c"))


def measure(bench: Bench) -> Iterator[Section]:
    program, heaptrack = compiled(bench), tools.installed(HEAPTRACK)
    profilers = measured_by_pex(bench, [program])
    profilers[HEAPTRACK] = Contender([heaptrack, "--output", HEAPTRACK, program])
    costs = Costs(bench, "C", race(bench, [program], profilers, REPEATS, turns=30))
    note = f"{SAMPLED_NOTE} With {bench.run([heaptrack, '--version']).output.strip()}."
    yield with_sampling_target(costs.section("the heap", note, {(MEMORY, HEAPTRACK): 0.5}), costs)
