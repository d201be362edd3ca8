"""The time that counting adds to each system call, beside `strace -c`."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.costs import Costs, race, under_pex
from benchmarks.lockstep import Contender, Job
from benchmarks.page import Section
from benchmarks.suites.native.shapes import shapes_command
from benchmarks.suites.native.tools import installed
from pex.collectors.syscalls.collector import best_method
from pex.collectors.syscalls.methods import Method

STRACE, WORK = "strace -c", "system_call"


def measure(bench: Bench) -> Iterator[Section]:
    command, definition = shapes_command(bench), bench.definition("svc", type="*PROFILE", svc=True)
    methods = dict.fromkeys([best_method(), Method.AGENT])
    note = (
        "The call is `getppid`, and pex samples at 1 ms meanwhile. The tracepoint is measured only with the privilege "
        "for it. While it is on, every process's system calls are a little slower, so each method races apart."
    )
    for method in methods:
        counters = {
            name: replace(each, command=["env", f"PEXPLORE_SVC={method}", *each.command])
            for name, each in under_pex(bench, f"the {method}", definition, command, _check_count).items()
        }
        counters[STRACE] = Contender([installed("strace"), "-fc", "-o", "/dev/null", *command], fewer=50)
        costs = Costs(bench, "C", race(bench, command, counters, {WORK: 20_000}, turns=30), {WORK: 1})
        yield costs.section(f"counting system calls by the {method}", note, {(f"the {method}", STRACE): 0.05})


def _check_count(bench: Bench, collection: str, job: Job) -> None:
    counted = sum(row["count"] for row in bench.rows(collection, "--type", "svc") if row["svc"] == "getppid")
    if counted != job.repeats[WORK]:
        raise BenchmarkError(f"{collection} has {counted:,} of the {job.repeats[WORK]:,} system calls.")
