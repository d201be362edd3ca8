"""The program of call shapes: building it, sizing its work and reading its output."""

from collections.abc import Mapping
from pathlib import Path

from benchmarks.bench import Bench, Command, Outcome
from benchmarks.suites.native.tools import compiled

LOOP = "plain_loop"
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
TURNS = 20
_TRIAL_REPEATS = 20_000


def shapes_command(bench: Bench, repeats: Mapping[str, int], turns: int = TURNS, body_size: int = 1) -> Command:
    """Numbers have one width, so that the command takes the same room in every collection."""
    program = compiled(bench, Path(__file__).with_name("call_shapes.c"), f"-DBODY_SIZE={body_size}")
    return [program, str(turns), *(f"{shape}={max(count, 1):012}" for shape, count in repeats.items())]


def turn_times(outcome: Outcome, shape: str, clock: str) -> list[float]:
    """`clock` is `cpu` or `elapsed`."""
    return [turn[clock] for turn in outcome.json() if turn["shape"] == shape]


def equal_repeats(bench: Bench, body_size: int) -> dict[str, int]:
    """The repeats in a turn that give the loop and each shape an equal part of `bench.seconds`."""
    names = [LOOP, *SHAPES]
    trial = bench.run(shapes_command(bench, dict.fromkeys(names, _TRIAL_REPEATS), turns=5, body_size=body_size))
    turn = bench.seconds / len(names) / TURNS
    return {name: round(_TRIAL_REPEATS * turn / min(turn_times(trial, name, "cpu"))) for name in names}
