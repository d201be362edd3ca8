"""The time that tracing calls adds to a Python job, beside VizTracer."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.environments import environment
from benchmarks.measure import Ratio, added_ratio, interleave, mean_ratio, noise, steady_time
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import PLAIN
from benchmarks.suites.python.workloads import REQUIREMENTS, WORKLOADS, Workload

CALLTRACE, VIZTRACER = "CALLTRACE", "VizTracer"
LIMIT = 0.5
SHARE_OF_SECONDS = 0.5


def measure(bench: Bench) -> Iterator[Section]:
    for python in bench.pythons:
        prepared = environment(python, *REQUIREMENTS, "viztracer")
        results = {name: _race(Workload(bench, prepared, name)) for name in WORKLOADS}
        mean = mean_ratio([ratio for _, _, ratio in results.values()])
        rows = [[name, f"{ours:.2f}", f"{theirs:.2f}", str(ratio)] for name, (ours, theirs, ratio) in results.items()]
        rows.append(["geometric mean", "", "", str(mean)])
        goal = f"Tracing calls adds at most {LIMIT} of what {VIZTRACER} adds"
        target = Target(prepared.title, goal, str(mean), mean.meets(lambda ratio: ratio <= LIMIT))
        method = (
            "Elapsed time as a multiple of that with no profiler, taken inside the program as the sum of each step's "
            f"least time in any round. Like pex, {VIZTRACER} leaves out C functions. With {prepared.versions}."
        )
        columns = ["workload", CALLTRACE, VIZTRACER, "added, pex / theirs"]
        yield Section(f"{prepared.title}: tracing calls", method, columns, rows, [target])


def _race(workload: Workload) -> tuple[float, float, Ratio]:
    steps = len(workload.run(f"--seconds={workload.bench.seconds * SHARE_OF_SECONDS}").json()["steps"])
    size = f"--steps={steps}"
    contenders = {
        PLAIN: lambda: workload.run(size),
        CALLTRACE: lambda: workload.under_pex(CALLTRACE, size),
        VIZTRACER: lambda: workload.run(size, "--peer=viztracer"),
    }
    runs = interleave(f"{workload.environment.title}, {workload.name}, traced", contenders, workload.bench.rounds)
    workload.check_collection(CALLTRACE, steps)
    times = {name: [outcome.json()["steps"] for outcome in runs[name]] for name in runs}
    plain, ours, theirs = (steady_time(times[name]) for name in contenders)
    return ours / plain, theirs / plain, added_ratio(ours, theirs, plain, noise(times[PLAIN]))
