"""What it costs to measure many idle jobs from outside."""

import os
import sys
from collections.abc import Iterator

from benchmarks.bench import PEX, PROGRAMS, Bench, BenchmarkError, progress
from benchmarks.page import Section, Target

JOBS = 500
LIMIT_PERCENT = 3


def measure(bench: Bench) -> Iterator[Section]:
    seconds = 60 * bench.seconds
    progress(f"{JOBS} idle jobs, for {seconds:g} s")
    namespace = ["unshare", *(["--map-root-user"] if os.geteuid() else []), "-pf", "--mount-proc", "--kill-child"]
    used = bench.run([*namespace, sys.executable, PROGRAMS / "idle_jobs.py", PEX, str(JOBS), str(seconds)]).json()
    seen = sum(row["job"] == "sleep" for row in bench.rows("IDLE", "--type", "task"))
    if seen != JOBS:
        raise BenchmarkError(f"The session saw {seen} of the {JOBS} jobs.")
    percent = 100 * used["cpu"] / used["elapsed"]
    method = (
        "The runner's CPU time in an `*ALL` session, from the return of `pex start` on, with the checkpoint that it "
        "writes after ten seconds and then each minute. It runs in a PID namespace of its own."
    )
    row = [str(seen), f"{used['elapsed']:.0f} s", f"{used['cpu']:.2f} s", f"{percent:.1f}%"]
    goal = f"An `*ALL` session over {JOBS} idle jobs takes under {LIMIT_PERCENT}% of a core"
    target = Target("the runner", goal, f"{percent:.1f}%", percent < LIMIT_PERCENT)
    yield Section("All jobs, from outside", method, ["idle jobs", "elapsed", "CPU", "of a core"], [row], [target])
