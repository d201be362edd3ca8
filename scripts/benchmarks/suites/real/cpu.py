"""The CPU time that CALLTREE reports for a program, beside the time that it takes with no profiler."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

from benchmarks.bench import PLAIN, Bench, Command, progress
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import CALLTREE, installed
from benchmarks.suites.profile.agreement import QUERY
from benchmarks.suites.python.workloads import environments, workload
from benchmarks.suites.real.compiler import compilation

LIMIT = 0.2
RUBY = "h = Hash.new(0); {}.times {{ |i| h[(i * 7919 % 5003).to_s] += [i, 1].sum }}; h.sort_by {{ |k, v| v }}"
CPU_OF_COMMAND = 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null 2>&1; } 2>&1'


def measure(bench: Bench) -> Iterator[Section]:
    programs: dict[str, tuple[str, Command]] = {
        "cc1plus": compilation(bench),
        "ruby": (CALLTREE, [installed("ruby"), "-e", RUBY.format(round(600_000 * bench.seconds))]),
        "sqlite3": (CALLTREE, [installed("sqlite3"), ":memory:", QUERY.format(rows=round(120_000 * bench.seconds))]),
    }
    for place in environments(bench):
        steps = f"--steps={round(100 * bench.seconds)}"
        programs[f"docutils, {place.title}"] = CALLTREE, workload(place, "docutils", steps)
    rows, targets = [], []
    for name, (definition, command) in programs.items():
        progress(f"{name}, reported CPU time")
        plain = _collect_beside_plain(bench, definition, command)
        procedures = bench.rows("cpu.pex", "--flat")
        reported = sum(row["inline_cpu_us"] or 0 for row in procedures) / 1e6
        calls, ratio = sum(row["calls"] for row in procedures), reported / plain
        rows.append([name, f"{calls:,}", f"{plain:.2f} s", f"{reported:.2f} s", f"{ratio:.2f}"])
        goal = f"The reported CPU time is within {LIMIT:.0%} of the unprofiled run's"
        targets.append(Target(name, goal, f"{ratio:.2f} of it", abs(ratio - 1) <= LIMIT))
    method = (
        "The sum of the rows' own CPU time in one run. Plain runs share its processor for as long as it lasts, so "
        "that both see the same speed, and their mean user and system time is the truth."
    )
    yield Section("Reported CPU time", method, ["program", "calls", PLAIN, "reported", "ratio"], rows, targets)


def _collect_beside_plain(bench: Bench, definition: str, command: Command) -> float:
    pinned: Command = [installed("taskset"), "--cpu-list", str(max(os.sched_getaffinity(0))), *command]
    times: list[float] = []
    with ThreadPoolExecutor() as pool:
        profiled = pool.submit(bench.collect, definition, pinned, "cpu.pex")
        while not (times and profiled.done()):
            output = bench.run(["env", "LC_NUMERIC=C", "bash", "-c", CPU_OF_COMMAND, "bash", *pinned]).output
            times.append(sum(map(float, output.split())))
        profiled.result()
    return fmean(times)
