"""Whether call-heavy C gets the share of the CPU that it has with no profiler."""

from collections.abc import Iterator
from statistics import median

from benchmarks.bench import Bench, Command
from benchmarks.measure import interleave
from benchmarks.page import Section
from benchmarks.shares import Shares, Times
from benchmarks.suites.native import tools
from benchmarks.suites.native.shapes import LOOP, SHAPES, TURNS, equal_repeats, shapes_command, turn_times
from benchmarks.suites.native.tools import CALLGRIND, CALLTREE, PLAIN, UFTRACE

DEFINITIONS = (CALLTREE, "MYSTATS")
PROFILERS = (*DEFINITIONS, UFTRACE, CALLGRIND)
BODY_SIZES = (1, 5)
LIMIT_POINTS = 10
PEERS_DO_ONE_IN = 40


def measure(bench: Bench) -> Iterator[Section]:
    for body_size in BODY_SIZES:
        yield _shares(bench, body_size)


def _shares(bench: Bench, body_size: int) -> Section:
    repeats = equal_repeats(bench, body_size)
    command = shapes_command(bench, repeats, body_size=body_size)
    shorter = shapes_command(
        bench, {name: count // PEERS_DO_ONE_IN for name, count in repeats.items()}, body_size=body_size
    )
    contenders = {
        PLAIN: lambda: _by_own_clock(bench, command),
        CALLTREE: lambda: _by_pex(bench, CALLTREE, command),
        "MYSTATS": lambda: _by_pex(bench, "MYSTATS", command),
        UFTRACE: lambda: _by_uftrace(bench, shorter),
        CALLGRIND: lambda: tools.callgrind_instructions(bench, shorter),
    }
    runs = interleave("C, truth", contenders, bench.rounds)
    shares = Shares(runs, PLAIN, LOOP)
    rows = [shares.row(shape, PROFILERS) for shape in SHAPES]
    leaf_ns = median(times["leaf"] for times in runs[PLAIN]) / (TURNS * repeats["leaf"]) * 1e9
    title = f"C, calls of {leaf_ns:.0f} ns"
    target = shares.target(title, SHAPES, DEFINITIONS, LIMIT_POINTS)
    method = (
        "Functions that make many small calls take turns with a plain loop in one run. A figure is a function's share "
        "of the CPU time that it and the loop use, as the median of the rounds, with its error in points. uftrace has "
        f"only elapsed time and callgrind only instructions, and both do 1/{PEERS_DO_ONE_IN} of the work. "
        + tools.versions(bench)
    )
    return Section(f"{title}: truth", method, ["calls", PLAIN, *PROFILERS], rows, [target])


def _by_own_clock(bench: Bench, command: Command) -> Times:
    outcome = bench.run(command)
    return {name: sum(turn_times(outcome, name, "cpu")) for name in (LOOP, *SHAPES)}


def _by_pex(bench: Bench, definition: str, command: Command) -> Times:
    bench.collect(definition, command, "truth.pex")
    return {row["procedure"]: row["cum_cpu_us"] for row in bench.rows("truth.pex", "--flat")}


def _by_uftrace(bench: Bench, command: Command) -> Times:
    tools.under_uftrace(bench, command)
    return {name: seconds for name, (seconds, _) in tools.uftrace_functions(bench).items()}
