"""Whether call-heavy code gets the share of the CPU that it has with no profiler."""

import json
import marshal
from collections.abc import Iterator
from statistics import median

from benchmarks.bench import PROGRAMS, Bench, BenchmarkError, Command
from benchmarks.environments import Environment
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.python.workloads import environments

PROGRAM = PROGRAMS / "call_shapes.py"
LOOP = "plain_loop"
PLAIN = "no profiler"
DEFINITIONS = ("CALLTREE", "MYSTATS")
PROFILERS = (*DEFINITIONS, "cProfile")
LIMIT_POINTS = 8

Times = dict[str, float]  # Cumulative, by function, in any one unit.


def measure(bench: Bench) -> Iterator[Section]:
    for environment in environments(bench):
        yield _section(bench, environment)


def _section(bench: Bench, environment: Environment) -> Section:
    sizes = bench.run([environment.python, PROGRAM, "size", str(bench.seconds)]).json()
    command: Command = [environment.python, PROGRAM, "run", json.dumps(sizes)]
    contenders = {
        PLAIN: lambda: bench.run(command).json(),
        "CALLTREE": lambda: _by_pex(bench, "CALLTREE", command),
        "MYSTATS": lambda: _by_pex(bench, "MYSTATS", command),
        "cProfile": lambda: _by_cprofile(bench, command),
    }
    runs = interleave(f"{environment.title}, truth", contenders, bench.rounds)
    rows, errors = [], []
    for shape in (name for name in sizes if name != LOOP):
        true = _share(runs, PLAIN, shape)
        off = {profiler: _share(runs, profiler, shape) - true for profiler in PROFILERS}
        rows.append([shape, f"{true:.1f}%", *(f"{true + points:.1f}% ({points:+.1f})" for points in off.values())])
        errors += [(abs(off[definition]), shape, definition) for definition in DEFINITIONS]
    points, shape, definition = max(errors)
    target = Target(
        environment.title,
        f"A CPU share is within {LIMIT_POINTS} points of the true one",
        f"{points:.1f} points at worst ({shape}, {definition})",
        points <= LIMIT_POINTS,
    )
    method = (
        "Call-heavy functions take turns with a plain loop in one run. A figure is a function's share of the CPU time "
        "that it and the loop use, as the median of the rounds, with its error in points. The loop's error is the "
        "opposite. cProfile has only elapsed time."
    )
    return Section(f"{environment.title}: truth", method, ["calls to", PLAIN, *PROFILERS], rows, [target])


def _share(runs: dict[str, list[Times]], contender: str, shape: str) -> float:
    if any(shape not in times or LOOP not in times for times in runs[contender]):
        raise BenchmarkError(f"{contender} has no row for {shape} or for {LOOP}.")
    return median(100 * times[shape] / (times[shape] + times[LOOP]) for times in runs[contender])


def _by_pex(bench: Bench, definition: str, command: Command) -> Times:
    bench.collect(definition, command, "truth.pex")
    rows = bench.rows("truth.pex", "--flat")
    return {row["procedure"]: row["cum_cpu_us"] for row in rows if row["file"] == str(PROGRAM)}


def _by_cprofile(bench: Bench, command: Command) -> Times:
    output = bench.scratch / "truth.pstats"
    bench.run([command[0], "-m", "cProfile", "-o", output, *command[1:]])
    functions = marshal.loads(output.read_bytes())
    return {name: cumulative for (file, _, name), (*_, cumulative, _) in functions.items() if file == str(PROGRAM)}
