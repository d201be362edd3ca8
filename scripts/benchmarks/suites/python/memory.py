"""The resident memory that the agent adds to a job."""

from collections.abc import Iterator

from benchmarks.bench import Bench, progress
from benchmarks.page import Section, Target
from benchmarks.suites.python.workloads import check_calls, environments, workload

LIMIT_MB = 30


def measure(bench: Bench) -> Iterator[Section]:
    rows, targets = [], []
    for environment in environments(bench):
        progress(f"{environment.title}, memory")
        command = workload(environment, "all_docutils", "--steps=1")
        plain, profiled = bench.run(command).json(), bench.collect("CALLTREE", command, "memory.pex").json()
        check_calls(bench, "memory.pex", "next_step", 1)
        before, after = plain["peak_memory"] / 1e6, profiled["peak_memory"] / 1e6
        added = after - before
        rows.append([environment.title, f"{before:.1f} MB", f"{after:.1f} MB", f"{added:.1f} MB"])
        goal = f"The agent adds at most {LIMIT_MB} MB on docutils"
        targets.append(Target(environment.title, goal, f"{added:.1f} MB", added <= LIMIT_MB))
    method = (
        "The job's peak resident memory, data areas included, after all the documents of pyperformance's docutils. "
        "One run of each, as other work on the machine does not move it."
    )
    yield Section("Memory", method, ["docutils on", "no profiler", "CALLTREE", "added"], rows, targets)
