"""The time that counting adds to each system call, beside `strace -c`."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import PEX, Bench, BenchmarkError, Command, Outcome
from benchmarks.measure import added_ratio, interleave, noise, steady_time
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import PLAIN, compiled, installed
from pex.collectors.syscalls.collector import best_method
from pex.collectors.syscalls.methods import Method

STRACE = "strace -c"
LIMIT = 0.05
TURNS = 20
CALLS_FOR_A_SECOND = 200_000
STRACE_FEWER = 20
"""strace is given fewer calls, as it is slow. All times are for one call."""


def measure(bench: Bench) -> Iterator[Section]:
    calls = max(1, round(bench.seconds * CALLS_FOR_A_SECOND / TURNS / STRACE_FEWER)) * STRACE_FEWER
    program = compiled(bench, Path(__file__).with_suffix(".c"))
    command: Command = [program, str(TURNS), str(calls)]
    (bench.scratch / "svc.toml").write_text('type = "*PROFILE"\nsvc = true\n')
    methods = dict.fromkeys([best_method(), Method.AGENT])
    strace: Command = [installed("strace"), "-fc", "-o", "/dev/null", *command[:-1], str(calls // STRACE_FEWER)]
    contenders = {PLAIN: lambda: bench.run(command), STRACE: lambda: bench.run(strace)}
    contenders |= {
        f"pex, {method}": lambda method=method: _counted(bench, method, command, calls * TURNS) for method in methods
    }
    runs = interleave("system calls", contenders, bench.rounds)
    turns = {name: [outcome.json() for outcome in outcomes] for name, outcomes in runs.items()}
    times = {name: steady_time(turns[name]) * (STRACE_FEWER if name == STRACE else 1) for name in turns}

    def added(name: str) -> str:
        return f"{(times[name] - times[PLAIN]) / calls / TURNS * 1e6:.2f} µs"

    rows, targets = [[STRACE, added(STRACE), ""]], []
    for name in list(times)[2:]:
        ratio = added_ratio(times[name], times[STRACE], times[PLAIN], noise(turns[PLAIN]))
        share = f"{'≤ ' * ratio.is_bound}1/{1 / ratio.value:.0f}" if ratio.value else str(ratio)
        rows.append([name, added(name), share])
        goal = f"Counting system calls adds at most a twentieth of what `{STRACE}` adds"
        targets.append(Target(name, goal, share, ratio.meets(lambda value: value <= LIMIT)))
    method = (
        f"The elapsed time added to one `getppid`, which takes {times[PLAIN] / calls / TURNS * 1e6:.2f} µs. It is "
        "taken inside the program, as the sum of each turn's least time in any round. pex samples at 1 ms meanwhile. "
        "The tracepoint is measured only with the privilege for it."
    )
    yield Section("System calls: added time for each", method, ["counter", "added", f"of {STRACE}"], rows, targets)


def _counted(bench: Bench, method: Method, command: Command, calls: int) -> Outcome:
    """A counter that missed calls would seem cheap."""
    run: Command = [PEX, "run", "svc.toml", "--output", "svc.pex", "--replace", "--", *command]
    outcome = bench.run(["env", f"PEXPLORE_SVC={method}", *run])
    counted = sum(row["count"] for row in bench.rows("svc.pex", "--type", "svc") if row["svc"] == "getppid")
    if counted != calls:
        raise BenchmarkError(f"The {method} counted {counted:,} of {calls:,} system calls.")
    return outcome
