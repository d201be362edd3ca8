"""`pex compare --fail-over 10` on a busy machine: how often it fails the same code, and catches slower code."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.bench import PEX, PROGRAMS, Bench, Command, progress
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools
from pex.analysis.compare.comparison import Comparison, Gate, compare
from pex.analysis.query.query import Query
from pex.records.reader import read_collection

PAIRS, MOST_FALSE, LEAST_CAUGHT = 50, 1, 47
FEW_PAIRS = 10
"""Too few to be held against the targets."""
SLOWDOWN = 0.3
SAME, EVEN, LOCAL = "identical", "even", "local"
_LOAD = "while True: sum(bytearray(1 << 22))"


@dataclass(frozen=True)
class Workload:
    title: str
    definition: str
    command: Command
    """It takes two factors: for the work of its first stage, and for that of the others."""
    first_stage: str


def python(bench: Bench) -> Iterator[Section]:
    title = "The gate, on Python's CPU time"
    section, failed = _measure(bench, title, [_long_loops(bench, "CALLTREE"), _short_calls(bench)], PAIRS // 2)
    goal = f"At most {MOST_FALSE} of {PAIRS} identical pairs fails"
    targets = [Target(title, goal, str(failed[SAME]), failed[SAME] <= MOST_FALSE)]
    for kind in (EVEN, LOCAL):
        goal = f"At least {LEAST_CAUGHT} of {PAIRS} {kind} slowdowns are caught"
        targets.append(Target(title, goal, str(failed[kind]), failed[kind] >= LEAST_CAUGHT))
    yield replace(section, targets=targets)


def samples(bench: Bench) -> Iterator[Section]:
    yield _measure(bench, "The gate, on samples", [_long_loops(bench, "PGMPROF")], FEW_PAIRS)[0]


def native(bench: Bench) -> Iterator[Section]:
    program = tools.compiled(bench, Path(__file__).with_name("stages.c"))
    workload = Workload("C, short calls", "CALLTREE", [program], "stage_sort")
    yield _measure(bench, "The gate, on native code", [workload], FEW_PAIRS)[0]


def _long_loops(bench: Bench, definition: str) -> Workload:
    command: Command = [bench.pythons[0].path, "-S", PROGRAMS / "long_stages.py"]
    return Workload("Python, long loops", definition, command, "stage_count")


def _short_calls(bench: Bench) -> Workload:
    command: Command = [bench.pythons[0].path, "-S", PROGRAMS / "library_stages.py"]
    return Workload("Python, short calls", "CALLTREE", command, "stage_unparse")


def _measure(bench: Bench, title: str, workloads: list[Workload], pairs: int) -> tuple[Section, Counter[str]]:
    """With the number of pairs of each kind that failed."""
    with _busy_core():
        results = [_failures(bench, workload, pairs) for workload in workloads]
    rows = [
        [workload.title, workload.definition, *(f"{failed[kind]} of {pairs}" for kind in (SAME, EVEN, LOCAL))]
        for workload, failed in zip(workloads, results, strict=True)
    ]
    method = (
        f"Pairs that fail `--fail-over 10`, while another process keeps a core busy. A slowdown adds {SLOWDOWN:.0%} to "
        f"the CPU time, evenly in all four stages or locally in one. Each round has a new base run. With "
        f"{bench.pythons[0].name}."
    )
    section = Section(title, method, ["program", "definition", SAME, EVEN, LOCAL], rows, [])
    return section, sum(results, Counter[str]())


@contextmanager
def _busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", _LOAD]) as load:
        try:
            os.sched_setaffinity(load.pid, {max(os.sched_getaffinity(0))})
            yield
        finally:
            load.kill()


def _failures(bench: Bench, workload: Workload, pairs: int) -> Counter[str]:
    """The unchanged run that ends one round is the base of the next."""

    def collect(name: str, *factors: float) -> str:
        options: Command = ["--quiet", "--output", name, "--replace"]
        bench.run([PEX, "run", workload.definition, *options, "--", *workload.command, *map(str, factors)])
        return name

    shares = [_shares(bench, workload, collect("same0.pex", 1, 1)) for _ in range(4)][1:]  # The first fills caches.
    first, stages = (sorted(share)[1] for share in zip(*shares, strict=True))
    factors = {EVEN: (1 + SLOWDOWN / stages,) * 2, LOCAL: (1 + SLOWDOWN / first, 1), SAME: (1, 1)}
    failed = Counter[str]()
    for number in range(pairs):
        progress(f"{workload.title}, {workload.definition}: round {number + 1} of {pairs}")
        for kind, scaled in factors.items():
            new = collect(f"same{number + 1}.pex" if kind == SAME else f"{kind}.pex", *scaled)
            found = _judged(bench, f"same{number}.pex", new)
            failed[kind] += found.failed if kind == SAME else found.regressed  # Failing for lack of data is no catch.
    return failed


def _shares(bench: Bench, workload: Workload, collection: str) -> tuple[float, float]:
    """Of the CPU time: the first stage's, and all stages'. The program's start does not grow with them."""
    rows = bench.rows(collection, "--flat")
    own, whole = ("samples", "samples") if "samples" in rows[0] else ("inline_cpu_us", "cum_cpu_us")
    total = sum(row[own] for row in rows)
    stages = {row["procedure"]: row[whole] for row in rows if row["procedure"].startswith("stage_")}
    return stages[workload.first_stage] / total, sum(time for name, time in stages.items() if "." not in name) / total


def _judged(bench: Bench, *names: str) -> Comparison:
    """In this process, as starting `pex compare` for each pair would take a third of the suite's time."""
    base, new = (read_collection(bench.scratch / name) for name in names)
    return compare(base, new, Query(), None, Gate(fail_over=10))


PARTS = {"python": python}
OTHER_PARTS = {"samples": samples, "native": native}
