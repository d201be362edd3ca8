"""How much sampling slows a Python job, beside py-spy."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.measure import interleave, steady_time
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import PLAIN
from benchmarks.suites.profile import peers
from benchmarks.suites.profile.peers import JOB, PGM, PY_SPY
from benchmarks.suites.python.workloads import WORKLOADS, Workload, environments

PROFILERS = (JOB, PGM, PY_SPY)
ALLOWANCE_POINTS = 2


def measure(bench: Bench) -> Iterator[Section]:
    for environment in environments(bench):
        slowdowns = {name: _slowdowns(Workload(bench, environment, name)) for name in WORKLOADS}
        slowdowns["geometric mean"] = [geometric_mean(column) for column in zip(*slowdowns.values(), strict=True)]
        job, pgm, theirs = (100 * (mean - 1) for mean in slowdowns["geometric mean"])
        target = Target(
            environment.title,
            f"Sampling slows a job by no more than `{PY_SPY}` does, plus {ALLOWANCE_POINTS} points",
            f"{job:.1f}% with `{JOB}` and {pgm:.1f}% with `{PGM}`, against {theirs:.1f}%",
            max(job, pgm) <= theirs + ALLOWANCE_POINTS,
        )
        method = (
            "Elapsed time at 1 ms, as a multiple of that with no profiler. It is taken inside the program, as the sum "
            f"of each step's least time in any round. With {peers.py_spy_version(bench)}."
        )
        rows = [[name, *(f"{slowdown:.3f}" for slowdown in row)] for name, row in slowdowns.items()]
        columns = ["workload", *(f"`{profiler}`" for profiler in PROFILERS)]
        yield Section(f"{environment.title}: slowdown when sampled", method, columns, rows, [target])


def _slowdowns(workload: Workload) -> list[float]:
    bench = workload.bench
    command = workload.command(f"--steps={len(workload.run(f'--seconds={bench.seconds}').json()['steps'])}")
    contenders = {
        PLAIN: lambda: bench.run(command),
        JOB: lambda: bench.collect(peers.definition(bench, JOB), command, "job.pex"),
        PGM: lambda: bench.collect(peers.definition(bench, PGM), command, "pgm.pex"),
        PY_SPY: lambda: peers.under_py_spy(bench, command),
    }
    runs = interleave(f"{workload.environment.title}, {workload.name}, sampled", contenders, bench.rounds)
    times = {name: steady_time([outcome.json()["steps"] for outcome in runs[name]]) for name in runs}
    sampled = sum(row["cum_samples"] for row in bench.rows("job.pex") if row["procedure"] == "time_step")
    if sampled < times[PLAIN] * 1000 / 2:
        raise BenchmarkError(f"Only {sampled} samples of {workload.name} have its steps on their stack.")
    return [times[profiler] / times[PLAIN] for profiler in PROFILERS]
