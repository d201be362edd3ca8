"""Whether call-heavy code gets the share of the CPU that it has with no profiler."""

import json
import marshal
from collections.abc import Iterator

from benchmarks.bench import PROGRAMS, Bench, Command
from benchmarks.environments import Environment
from benchmarks.measure import interleave
from benchmarks.page import Section
from benchmarks.shares import Shares, Times
from benchmarks.suites.python.workloads import environments

PROGRAM = PROGRAMS / "call_shapes.py"
LOOP = "plain_loop"
PLAIN = "no profiler"
DEFINITIONS = ("CALLTREE", "MYSTATS")
PROFILERS = (*DEFINITIONS, "cProfile")
LIMIT_POINTS = 8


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
    shares, shapes = Shares(runs, PLAIN, LOOP), [name for name in sizes if name != LOOP]
    rows = [shares.row(shape, PROFILERS) for shape in shapes]
    target = shares.target(environment.title, shapes, DEFINITIONS, LIMIT_POINTS)
    method = (
        "Call-heavy functions take turns with a plain loop in one run. A figure is a function's share of the CPU time "
        "that it and the loop use, as the median of the rounds, with its error in points. The loop's error is the "
        "opposite. cProfile has only elapsed time."
    )
    return Section(f"{environment.title}: truth", method, ["calls to", PLAIN, *PROFILERS], rows, [target])


def _by_pex(bench: Bench, definition: str, command: Command) -> Times:
    bench.collect(definition, command, "truth.pex")
    rows = bench.rows("truth.pex", "--flat")
    return {row["procedure"]: row["cum_cpu_us"] for row in rows if row["file"] == str(PROGRAM)}


def _by_cprofile(bench: Bench, command: Command) -> Times:
    output = bench.scratch / "truth.pstats"
    bench.run([command[0], "-m", "cProfile", "-o", output, *command[1:]])
    functions = marshal.loads(output.read_bytes())
    return {name: cumulative for (file, _, name), (*_, cumulative, _) in functions.items() if file == str(PROGRAM)}
