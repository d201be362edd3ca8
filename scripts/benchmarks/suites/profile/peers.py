"""The samplers, pex and perf, both at 1 ms and on the one command that they start."""

import re
from collections import Counter
from pathlib import Path

from benchmarks.bench import Bench, BenchmarkError, Command
from benchmarks.costs import under_pex
from benchmarks.lockstep import Contender, Job
from benchmarks.suites.native.tools import installed

JOB, PGM = "*JOB", "*PGM"
PERF_DATA = "perf.data"


def definition(bench: Bench, prftype: str) -> str:
    return bench.definition(prftype.strip("*"), type="*PROFILE", prftype=prftype, interval=1)


def sampled_by_pex(bench: Bench, prftype: str, command: Command) -> dict[str, Contender]:
    return under_pex(bench, prftype, definition(bench, prftype), command, _check_samples)


def _check_samples(bench: Bench, collection: str, job: Job) -> None:
    samples = sum(row["samples"] for row in bench.rows(collection, "--by", "program"))
    if samples < job.cpu_seconds * 1000 / 2:
        raise BenchmarkError(f"{collection} has only {samples} samples for {job.cpu_seconds:.2f} s of work.")


def perf_version(bench: Bench) -> str:
    return bench.run([installed("perf"), "--version"]).output.strip().replace(" version", "")


def under_perf(command: Command, *options: str) -> Command:
    """Like pex, it samples the task's clock."""
    record = ["record", "--event", "task-clock", "--count", "1000000", "--no-buildid-cache", "--output", PERF_DATA]
    return [installed("perf"), *record, *options, "--", *command]


def perf_programs(bench: Bench) -> Counter[str]:
    """Of the last run: the samples in each executable and shared object."""
    report = bench.run([installed("perf"), "report", "--input", PERF_DATA, "--stdio", "--fields", "sample,dso"]).output
    rows = re.findall(r"^ +(\d+) +(\S+)", report.replace("[kernel.kallsyms]", "[kernel]"), re.MULTILINE)
    return Counter({Path(name).name: int(count) for count, name in rows})
