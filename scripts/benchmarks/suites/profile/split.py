"""Whether programs with a known 60/30/10 split get those shares."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import PROGRAMS, Bench, Command
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import compiled
from benchmarks.suites.profile import peers
from benchmarks.suites.profile.peers import JOB

PARTS = ("sixty", "thirty", "ten")
LIMIT_POINTS = 3
SECONDS = 4
"""Its samples have a margin of 1.5 points."""
TURNS_FOR_A_SECOND = 60


def measure(bench: Bench) -> Iterator[Section]:
    seconds = SECONDS * bench.seconds
    program = compiled(bench, Path(__file__).with_suffix(".c"))
    commands: dict[str, Command] = {"C": [program, str(max(1, round(seconds * TURNS_FOR_A_SECOND)))]}
    for python in bench.pythons:
        for shape in ("loops", "calls"):
            commands[f"Python {python.name}, {shape}"] = [python.path, PROGRAMS / "split.py", shape, str(seconds)]
    rows, errors = [], {}
    for name, command in commands.items():
        true = _shares(bench.collect(peers.definition(bench, JOB), command, "split.pex").json()["cpu"])
        sampled = _shares({row["procedure"]: row["cum_samples"] for row in bench.rows("split.pex")})
        rows.append([name, *(f"{sampled[part]:.1f}% ({sampled[part] - true[part]:+.1f})" for part in PARTS)])
        errors[name] = max(abs(sampled[part] - true[part]) for part in PARTS)
    worst = max(errors, key=errors.__getitem__)
    target = Target(
        "C and Python",
        f"Each share of a 60/30/10 split is within {LIMIT_POINTS} points",
        f"{errors[worst]:.1f} points at worst ({worst})",
        errors[worst] <= LIMIT_POINTS,
    )
    method = (
        f"Three functions take turns for about {seconds:g} s. A figure is one's share of their samples, with its error "
        "in points against the CPU clock that the program reads in the same run. With `calls`, the second does its "
        "work through tiny calls."
    )
    yield Section("Sampled shares of a known split", method, ["program", *PARTS], rows, [target])


def _shares(amounts: dict[str, float]) -> dict[str, float]:
    total = sum(amounts.get(part, 0) for part in PARTS)
    return {part: 100 * amounts.get(part, 0) / total for part in PARTS}
