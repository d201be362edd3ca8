"""Whether call-heavy C gets the share of the CPU that it has with no profiler."""

from collections.abc import Iterator
from statistics import median

from benchmarks.bench import Bench, BenchmarkError, Command
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools
from benchmarks.suites.native.shapes import LOOP, SHAPES, TURNS, equal_repeats, shapes_command, turn_times
from benchmarks.suites.native.tools import CALLGRIND, CALLTREE, PLAIN, UFTRACE

DEFINITIONS = (CALLTREE, "MYSTATS")
PROFILERS = (*DEFINITIONS, UFTRACE, CALLGRIND)
BODY_SIZES = (1, 5)
LIMIT_POINTS = 10
PEERS_DO_ONE_IN = 40

Times = dict[str, float]  # Cumulative, by function, in any one unit.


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
    rows, errors = [], []
    for shape in SHAPES:
        true = _share(runs, PLAIN, shape)
        off = {profiler: _share(runs, profiler, shape) - true for profiler in PROFILERS}
        rows.append([shape, f"{true:.1f}%", *(f"{true + points:.1f}% ({points:+.1f})" for points in off.values())])
        errors += [(abs(off[definition]), shape, definition) for definition in DEFINITIONS]
    points, shape, definition = max(errors)
    leaf_ns = median(times["leaf"] for times in runs[PLAIN]) / (TURNS * repeats["leaf"]) * 1e9
    title = f"C, calls of {leaf_ns:.0f} ns"
    target = Target(
        title,
        f"A CPU share is within {LIMIT_POINTS} points of the true one",
        f"{points:.1f} points at worst ({shape}, {definition})",
        points <= LIMIT_POINTS,
    )
    method = (
        "Functions that make many small calls take turns with a plain loop in one run. A figure is a function's share "
        "of the CPU time that it and the loop use, as the median of the rounds, with its error in points. uftrace has "
        f"only elapsed time and callgrind only instructions, and both do 1/{PEERS_DO_ONE_IN} of the work. "
        + tools.versions(bench)
    )
    return Section(f"{title}: truth", method, ["calls", PLAIN, *PROFILERS], rows, [target])


def _share(runs: dict[str, list[Times]], contender: str, shape: str) -> float:
    if any(shape not in times or LOOP not in times for times in runs[contender]):
        raise BenchmarkError(f"{contender} has no row for {shape} or for {LOOP}.")
    return median(100 * times[shape] / (times[shape] + times[LOOP]) for times in runs[contender])


def _by_own_clock(bench: Bench, command: Command) -> Times:
    outcome = bench.run(command)
    return {name: sum(turn_times(outcome, name, "cpu")) for name in (LOOP, *SHAPES)}


def _by_pex(bench: Bench, definition: str, command: Command) -> Times:
    bench.collect(definition, command, "truth.pex")
    return {row["procedure"]: row["cum_cpu_us"] for row in bench.rows("truth.pex", "--flat")}


def _by_uftrace(bench: Bench, command: Command) -> Times:
    tools.under_uftrace(bench, command)
    return {name: seconds for name, (seconds, _) in tools.uftrace_functions(bench).items()}
