"""The peers, py-spy and perf, both at 1 ms and on the one command that they start."""

import re
from collections import Counter
from pathlib import Path

from benchmarks.bench import Bench, Command, Outcome
from benchmarks.environments import environment
from benchmarks.suites.native.tools import installed

PY_SPY = "py-spy --nonblocking"
PERF = "perf, dwarf"
JOB, PGM = "*JOB", "*PGM"
PERF_DATA = "perf.data"


def definition(bench: Bench, prftype: str) -> str:
    path = bench.scratch / f"{prftype.strip('*')}.toml"
    path.write_text(f'type = "*PROFILE"\nprftype = "{prftype}"\ninterval = 1\n')
    return str(path)


def py_spy_version(bench: Bench) -> str:
    return environment(bench.pythons[0], "py-spy").versions


def under_py_spy(bench: Bench, command: Command) -> Outcome:
    """The outcome holds the command's own line of JSON. py-spy prints around it, and now and then fails at its end."""
    py_spy = environment(bench.pythons[0], "py-spy").python.with_name("py-spy")
    options = ["record", "--nonblocking", "--rate", "1000", "--format", "raw", "--output", "py-spy.txt", "--"]
    outcome = bench.run(["sh", "-c", '"$@" || test -s py-spy.txt', "sh", py_spy, *options, *command])
    return Outcome(outcome.seconds, next(line for line in outcome.output.splitlines() if line.startswith("{")))


def perf_version(bench: Bench) -> str:
    return bench.run([installed("perf"), "--version"]).output.strip().replace(" version", "")


def under_perf(bench: Bench, command: Command, *options: str) -> Outcome:
    """Like pex, it samples the task's clock."""
    record = ["record", "--event", "task-clock", "--count", "1000000", "--no-buildid-cache", "--output", PERF_DATA]
    return bench.run([installed("perf"), *record, *options, "--", *command])


def perf_programs(bench: Bench) -> Counter[str]:
    """Of the last run: the samples in each executable and shared object."""
    report = bench.run([installed("perf"), "report", "--input", PERF_DATA, "--stdio", "--fields", "sample,dso"]).output
    rows = re.findall(r"^ +(\d+) +(\S+)", report.replace("[kernel.kallsyms]", "[kernel]"), re.MULTILINE)
    return Counter({Path(name).name: int(count) for count, name in rows})
