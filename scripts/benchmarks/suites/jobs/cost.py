"""The CPU time of a whole `pex run` whose command makes thousands of short jobs."""

import resource
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.bench import PLAIN, Bench, BenchmarkError, Command
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import CALLTREE, compiled

WORKLOADS = {"8,000 forks": ("forks", 8000), "2,000 short C programs": ("programs", 2000)}
LIMIT = 3


def measure(bench: Bench) -> Iterator[Section]:
    program = compiled(bench, Path(__file__).with_name("short_jobs.c"))
    bench.collect(CALLTREE, [program], "jobs.pex")  # Its plan is cached from now on.
    rows, targets = [], []
    for title, (kind, count) in WORKLOADS.items():
        command: Command = [program, kind, str(count)]
        contenders = {
            PLAIN: partial(_cpu_seconds, partial(bench.run, command)),
            CALLTREE: partial(_cpu_seconds, partial(bench.collect, CALLTREE, command, "jobs.pex")),
        }
        times = interleave(title, contenders, bench.rounds)
        if [row["calls"] for row in bench.rows("jobs.pex", "--flat", "--match", "work")] != [count]:
            raise BenchmarkError(f"{CALLTREE} did not count {count:,} calls.")
        ratio = median(ours / plain for ours, plain in zip(times[CALLTREE], times[PLAIN], strict=True))
        rows.append([title, f"{median(times[PLAIN]):.2f} s", f"{median(times[CALLTREE]):.2f} s", f"{ratio:.2f}"])
        goal = f"The whole `pex run` of {title} takes at most {LIMIT} times the plain run's CPU"
        targets.append(Target("C", goal, f"{ratio:.2f} times", ratio <= LIMIT))
    method = (
        "User and system time of all processes, pex's own start, saving and report included. The ratio is the median "
        "of the rounds' ratios."
    )
    yield Section("Short jobs: CPU time", method, ["workload", PLAIN, CALLTREE, "ratio"], rows, targets)


def _cpu_seconds(run: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
