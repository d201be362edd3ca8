"""Whether programs with a known 60/30/10 split get those shares."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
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
    yield _section(bench, "Sampled shares of a known split", ("loops", "calls"), SECONDS * bench.seconds)


def measure_loaded(bench: Bench) -> Iterator[Section]:
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"])).kill)
        title = "Sampled shares, with a busy process for each processor"
        section = _section(bench, title, ("calls", "waits"), SECONDS / 2 * bench.seconds)
    yield section


def _section(bench: Bench, title: str, shapes: Sequence[str], seconds: float) -> Section:
    program = compiled(bench, Path(__file__).with_suffix(".c"))
    commands: dict[str, Command] = {"C": [program, str(max(1, round(seconds * TURNS_FOR_A_SECOND)))]}
    for python in bench.pythons:
        for shape in shapes:
            commands[f"Python {python.name}, {shape}"] = [python.path, PROGRAMS / "split.py", shape, str(seconds)]
    rows, errors = [], {}
    for name, command in commands.items():
        true = _shares(bench.collect(peers.definition(bench, JOB), command, "split.pex").json()["cpu"])
        sampled = _shares({row["procedure"]: row["cum_samples"] for row in bench.rows("split.pex")})
        rows.append([name, *(f"{sampled[part]:.1f}% ({sampled[part] - true[part]:+.1f})" for part in PARTS)])
        errors[name] = max(abs(sampled[part] - true[part]) for part in PARTS)
    worst = max(errors, key=errors.__getitem__)
    target = Target(
        title,
        f"Each share is within {LIMIT_POINTS} points",
        f"{errors[worst]:.1f} points at worst ({worst})",
        errors[worst] <= LIMIT_POINTS,
    )
    method = (
        f"Three functions take turns for about {seconds:g} s. A figure is one's share of their samples, with its error "
        "in points against the CPU clock that the program reads in the same run. With `calls`, the second does its "
        "work through tiny calls. With `waits`, turns are short, and the third talks through a pipe and sleeps."
    )
    return Section(title, method, ["program", *PARTS], rows, [target])


def _shares(amounts: dict[str, float]) -> dict[str, float]:
    total = sum(amounts.get(part, 0) for part in PARTS)
    return {part: 100 * amounts.get(part, 0) / total for part in PARTS}
