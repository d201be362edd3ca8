"""Whether a collection grows with the number of calls."""

from collections.abc import Iterator

from benchmarks.bench import Bench, BenchmarkError, progress
from benchmarks.lockstep import Contender, started
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools
from benchmarks.suites.native.shapes import shapes_command
from benchmarks.suites.native.tools import CALLGRIND, CALLTREE, UFTRACE

FEW, MANY = 1_000_000, 100_000_000


def measure(bench: Bench) -> Iterator[Section]:
    rows, sizes = [], {}
    for calls in (FEW, MANY):
        progress(f"C, size, {calls:,} calls")
        command = shapes_command(bench)
        commands = {CALLTREE: bench.pex_run(CALLTREE, command, "size.pex"), CALLGRIND: tools.under_callgrind(command)}
        if calls == FEW:
            commands[UFTRACE] = tools.under_uftrace(bench, command)
        with started(bench, {name: Contender(each) for name, each in commands.items()}) as jobs:
            for job in jobs.values():
                job.step("leaf", calls)
        if [row["calls"] for row in bench.rows("size.pex", "--match", "stir")] != [calls]:
            raise BenchmarkError(f"{CALLTREE} did not count {calls:,} calls.")
        sizes[calls] = _bytes(bench, "size.pex")
        log = f"{_bytes(bench, tools.UFTRACE_DATA):,}" if UFTRACE in commands else "not run"
        rows.append([f"{calls:,}", f"{sizes[calls]:,}", log, f"{_bytes(bench, tools.CALLGRIND_DATA):,}"])
    target = Target(
        "C",
        "A collection of 100 million calls is no larger than one of a million",
        f"{sizes[MANY]:,} and {sizes[FEW]:,} bytes",
        sizes[MANY] <= sizes[FEW],
    )
    method = (
        "The bytes that each profiler leaves after calls of one function. uftrace logs every call, so the longer run "
        f"would fill gigabytes. {tools.versions(bench)}"
    )
    yield Section("C: size of the result", method, ["calls", CALLTREE, UFTRACE, CALLGRIND], rows, [target])


def _bytes(bench: Bench, name: str) -> int:
    path = bench.scratch / name
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
