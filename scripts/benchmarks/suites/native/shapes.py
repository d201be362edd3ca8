"""The program of call shapes, and races on it."""

from collections.abc import Mapping
from pathlib import Path

from benchmarks.bench import Bench, BenchmarkError, Command
from benchmarks.costs import Costs, race, under_pex
from benchmarks.lockstep import Contender, Job
from benchmarks.suites.native import tools

SHAPES = {
    "leaf": 1,
    "independent": 1,
    "nested": 3,
    "recursive": 31,
    "by_pointer": 1,
    "tail_call": 2,
    "library": 1,
}
"""With the calls that one repeat of each makes."""


def shapes_command(bench: Bench, body_size: int = 1) -> Command:
    return [tools.compiled(bench, Path(__file__).with_name("call_shapes.c"), f"-DBODY_SIZE={body_size}")]


def race_shapes(bench: Bench, definition: str, peers: Mapping[str, Contender], calls_in_step: int) -> Costs:
    command = shapes_command(bench)
    profilers = {**under_pex(bench, definition, definition, command, _check_calls), **peers}
    repeats = {shape: calls_in_step // calls for shape, calls in SHAPES.items()}
    return Costs(bench, "C", race(bench, command, profilers, repeats, turns=20), SHAPES)


def _check_calls(bench: Bench, collection: str, job: Job) -> None:
    calls = sum(SHAPES[shape] * repeats for shape, repeats in job.repeats.items())
    if (counted := sum(row["calls"] for row in bench.rows(collection, "--type", "stats", "--flat"))) < calls:
        raise BenchmarkError(f"{collection} has {counted:,} of the {calls:,} calls.")
