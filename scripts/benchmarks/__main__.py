"""The command line of `scripts/benchmark`."""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click

from benchmarks import page
from benchmarks.bench import FOLDER, Bench, BenchmarkError, progress
from benchmarks.environments import default_pythons, identify, installation
from benchmarks.suites import IN_LOCKSTEP, SUITES, Part

PARTS = {f"{suite}/{name}": part for suite, parts in SUITES.items() for name, part in parts.items()}


def choose(names: tuple[str, ...]) -> dict[str, Part]:
    for name in names:
        if name not in SUITES and name not in PARTS:
            raise click.UsageError(f"There is no suite {name!r}. Choose from: {', '.join([*SUITES, *PARTS])}.")
    return {name: part for name, part in PARTS.items() if not names or name in names or name.split("/")[0] in names}


def measure(bench: Bench, parts: dict[str, Part]) -> int:
    """Prints the page, and returns the exit status. A part that fails does not stop the others."""
    targets: list[page.Target] = []
    failed = False
    page.print_heading(bench)
    for name, part in parts.items():
        start = time.monotonic()
        try:
            for section in part(bench):
                page.print_section(section)
                targets += section.targets
        except BenchmarkError as error:
            progress(f"{name} failed. {error}")
            failed = True
        progress(f"{name} took {time.monotonic() - start:.0f} s")
    if targets:
        page.print_targets(targets)
    return 2 if failed else int(any(target.met is False for target in targets))


@click.command(epilog=f"Suites and their parts: {', '.join(PARTS)}.")
@click.argument("names", metavar="[SUITE[/PART]]...", nargs=-1)
@click.option(
    "--python",
    "pythons",
    metavar="PATH",
    multiple=True,
    help="A Python to profile; may be repeated. Default: a 3.11 and the newest from 3.13 on, in .pythons/ or on PATH.",
)
@click.option(
    "--against",
    metavar="REVISION|PATH",
    multiple=True,
    help="Another pex for the same lockstep: a Git revision, which is built once, or its command. May be repeated.",
)
@click.option(
    "--clock",
    type=click.Choice(["elapsed", "cpu"]),
    default="elapsed",
    show_default=True,
    help="Times the steps of a cost. The job's CPU time is steadier on a busy machine, but misses a sampler's visits.",
)
@click.option("--rounds", type=click.IntRange(min=1), default=3, show_default=True, help="Runs of a whole command.")
@click.option(
    "--seconds",
    type=click.FloatRange(min=0.01),
    default=1.0,
    show_default=True,
    help="The length of a whole command's work. The number of turns in lockstep is in proportion to it.",
)
def main(
    names: tuple[str, ...], pythons: tuple[str, ...], against: tuple[str, ...], clock: str, rounds: int, seconds: float
) -> None:
    """Measure pex beside its peers, and print Markdown. With no SUITE, run them all.

    Peers and workloads are installed under .benchmark/. The status is 1 if a target was missed, and 2 if something
    could not be measured.
    """
    parts = choose(names)
    if against and not set(parts) <= set(IN_LOCKSTEP):
        raise click.UsageError(f"With --against, choose from: {', '.join(IN_LOCKSTEP)}.")
    FOLDER.mkdir(exist_ok=True)
    try:
        chosen = [identify(path) for path in pythons] or default_pythons()
        with tempfile.TemporaryDirectory(prefix="run-", dir=FOLDER) as scratch:
            bench = Bench(chosen, rounds, seconds, Path(scratch), clock)
            bench = replace(bench, others=tuple(bench.with_pex(name, installation(name)) for name in against))
            sys.exit(measure(bench, parts))
    except BenchmarkError as error:
        progress(str(error))
        sys.exit(2)


if __name__ == "__main__":
    main(prog_name="scripts/benchmark")
