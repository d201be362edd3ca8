"""What it costs to get a large program ready: the first time, and once its plan is cached."""

import shutil
from collections.abc import Iterator

from benchmarks.bench import PLAIN, Bench, BenchmarkError, Command, Outcome
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools
from benchmarks.suites.native.tools import CALLGRIND, CALLTREE, UFTRACE

FUNCTIONS = 5000
FIRST, CACHED = f"{CALLTREE}, first time", f"{CALLTREE}, cached"
LIMITS = {FIRST: 3, CACHED: 1}

# The loader runs .preinit_array before any library's constructor, which is where a profiler does its preparing.
_START = """
#include <stdio.h>
#include <time.h>
static struct timespec loaded, ready;
static void note_time(void) { clock_gettime(CLOCK_MONOTONIC, &loaded); }
__attribute__((used, section(".preinit_array"))) static void (*const first)(void) = note_time;
unsigned long table[64];
"""
_FUNCTION = """
__attribute__((noinline)) unsigned long f{number}(unsigned long x) {{
    for (unsigned long i = x % 4; i < 6; i++)
        x = (x ^ table[(x + i) % 64]) * {factor};
    return x ^ ({called});
}}
"""
_MAIN = """
int main(int count, char **arguments) {
    clock_gettime(CLOCK_MONOTONIC, &ready);
    table[0] = f0(count);
    printf("%.9f\\n", ready.tv_sec - loaded.tv_sec + (ready.tv_nsec - loaded.tv_nsec) / 1e9);
}
"""


def measure(bench: Bench) -> Iterator[Section]:
    command = _generated(bench)
    _first_time(bench, command)
    if len(bench.rows("prepare.pex", "--match", "f*")) < FUNCTIONS:
        raise BenchmarkError(f"{CALLTREE} did not count all {FUNCTIONS:,} functions.")
    contenders = {
        PLAIN: lambda: bench.run(command),
        FIRST: lambda: _first_time(bench, command),
        CACHED: lambda: bench.collect(CALLTREE, command, "prepare.pex"),
        UFTRACE: lambda: bench.run(tools.under_uftrace(bench, command)),
        CALLGRIND: lambda: bench.run(tools.under_callgrind(command)),
    }
    runs = interleave("C, preparing", contenders, bench.rounds)
    alone = {name: min(run.json() for run in runs[name]) for name in runs}
    whole = {name: min(run.seconds for run in runs[name]) for name in runs}
    rows = [
        [name, *(cell for times in (alone, whole) for cell in _cells(times[name], times[UFTRACE]))] for name in runs
    ]
    targets = [
        Target(
            f"C, {FUNCTIONS:,} functions",
            f"{name}: preparing takes at most {limit} × uftrace's time",
            f"{alone[name] / alone[UFTRACE]:.2f}; the whole command {whole[name] / whole[UFTRACE]:.2f}",
            alone[name] <= limit * alone[UFTRACE],
        )
        for name, limit in LIMITS.items()
    ]
    method = (
        f"A generated program of {FUNCTIONS:,} functions, with debug information, calls each of them once. Preparing "
        "is the time from before its libraries' constructors until `main`, which takes in the wait for pex's plan. "
        "The whole command adds the profiler's own start, saving and, for pex, its short report. callgrind prepares "
        f"code as it first runs. Each is the least of the rounds. {tools.versions(bench)}"
    )
    columns = ["profiler", "preparing", "× uftrace", "whole command", "× uftrace"]
    yield Section("C: preparing a program", method, columns, rows, targets)


def _cells(seconds: float, of_uftrace: float) -> tuple[str, str]:
    return f"{seconds * 1000:,.1f} ms", f"{seconds / of_uftrace:.2f}"


def _first_time(bench: Bench, command: Command) -> Outcome:
    shutil.rmtree(bench.library / "plans", ignore_errors=True)
    return bench.collect(CALLTREE, command, "prepare.pex")


def _generated(bench: Bench) -> Command:
    """The functions call one another as a binary tree, and no two have the same code."""
    parts = [_START]
    for number in reversed(range(FUNCTIONS)):
        called = " + ".join(f"f{child}(x)" for child in (2 * number + 1, 2 * number + 2) if child < FUNCTIONS)
        parts.append(_FUNCTION.format(number=number, factor=2 * number + 1_000_003, called=called or 1))
    source = bench.scratch / "many_functions.c"
    source.write_text("".join([*parts, _MAIN]))
    return [tools.compiled(bench, source)]
