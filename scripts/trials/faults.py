"""Runs sessions of every type under a fault, and checks that no job is harmed and that what was collected opens."""

import os
import sys
import tempfile
from collections import Counter
from contextlib import chdir, suppress
from itertools import product
from random import Random

import click
import psutil

from trials.kills import kill
from trials.processes import Failure, import_pex, wait_for_all
from trials.races import race
from trials.scarcity import fill_disk, limit_descriptors, limit_memory
from trials.trial import AREAS, DEFINITIONS, LIBRARY, Trial, make_jobs

FAULTS = {
    "kill": (kill, 500),
    "race": (race, 120),
    "disk": (fill_disk, 48),
    "descriptors": (limit_descriptors, 36),
    "memory": (limit_memory, 36),
}
"""Each with its usual number of trials."""


@click.command(help=__doc__)
@click.argument("faults", nargs=-1, type=click.Choice(list(FAULTS)))
@click.option("--seed", default=0, help="Of the first trial. Each further one has the next.")
@click.option("--trials", type=int, help="For each fault. Default: 500 kills, 120 races, and 120 of the others in all.")
def main(faults: tuple[str, ...], seed: int, trials: int | None) -> None:
    if os.getpid() != 1:
        raise click.UsageError("Start it with scripts/faults, which gives it namespaces of its own.")
    import_pex()
    results: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), suppress(KeyboardInterrupt):
        os.environ.update(PEXPLORE_LIBRARY=str(LIBRARY.absolute()), PEXPLORE_DATA_AREAS=str(AREAS.absolute()))
        kinds = [Trial(job, definition) for job, definition in product(make_jobs(), DEFINITIONS)]
        for name in faults or FAULTS:
            fault, usual = FAULTS[name]
            for number in range(seed, seed + (trials or usual)):
                trial = kinds[number % len(kinds)]
                try:
                    results[fault(trial, Random(number))] += 1
                except Failure as failure:
                    click.echo(f"{name} --seed {number} ({trial.job.name}, {trial.definition}): {failure}")
                    results["FAILED"] += 1
                    _end_the_rest()
    for result, count in sorted(results.items()):
        click.echo(f"{count:5}  {result}")
    sys.exit("FAILED" in results)


def _end_the_rest() -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for_all()


main(prog_name="scripts/faults")
