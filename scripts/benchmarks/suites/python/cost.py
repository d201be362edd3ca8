"""The time that CALLTREE and its peers add to a program, and the time of the whole command."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.bench import PEX, Bench, Outcome
from benchmarks.environments import Environment
from benchmarks.measure import Ratio, added_ratio, interleave, mean_ratio, noise, steady_time
from benchmarks.page import Section, Target
from benchmarks.suites.python.workloads import WORKLOADS, Workload, environments

PLAIN = "no profiler"
CALLTREE = "CALLTREE"
BUILTINS = "with builtins"
CPROFILE = "cProfile"
NO_BUILTINS = "cProfile, builtins=False"
YAPPI = "yappi, CPU clock"
PROFILERS = (CALLTREE, BUILTINS, CPROFILE, NO_BUILTINS, YAPPI)

Runs = dict[str, list[Outcome]]


def measure(bench: Bench) -> Iterator[Section]:
    bench.run([PEX, "define", "BUILTINS", "--type", "stats", "--dtaorg", "hier", "--builtins", "true"])
    for environment in environments(bench):
        runs = {name: _race(Workload(bench, environment, name)) for name in WORKLOADS}
        yield _slowdowns(environment, runs)
        yield _added_time(environment, runs)
        yield _whole_command(environment, runs, bench.seconds)


def _race(workload: Workload) -> Runs:
    steps = len(workload.run(f"--seconds={workload.bench.seconds}").json()["steps"])
    size = f"--steps={steps}"
    contenders = {
        PLAIN: lambda: workload.run(size),
        CALLTREE: lambda: workload.under_pex("CALLTREE", size),
        BUILTINS: lambda: workload.under_pex("BUILTINS", size),
        CPROFILE: lambda: workload.under_cprofile(size),
        NO_BUILTINS: lambda: workload.run(size, "--peer=cprofile-no-builtins"),
        YAPPI: lambda: workload.run(f"--steps={max(1, steps // 10)}", "--peer=yappi"),
    }
    runs = interleave(f"{workload.environment.title}, {workload.name}", contenders, workload.bench.rounds)
    for definition in ("CALLTREE", "BUILTINS"):
        workload.check_collection(definition, steps)
    return runs


def _step_times(outcomes: list[Outcome]) -> list[list[float]]:
    return [outcome.json()["steps"] for outcome in outcomes]


def _work_time(runs: Runs, contender: str) -> float:
    return steady_time(_step_times(runs[contender]))


def _slowdown(runs: Runs, profiler: str) -> float:
    profiled = _step_times(runs[profiler])
    same_steps = [times[: len(profiled[0])] for times in _step_times(runs[PLAIN])]
    return steady_time(profiled) / steady_time(same_steps)


def _slowdowns(environment: Environment, runs: dict[str, Runs]) -> Section:
    slowdowns = {name: [_slowdown(runs[name], profiler) for profiler in PROFILERS] for name in runs}
    rows = [
        [name, f"{_work_time(runs[name], PLAIN):.2f} s", *(f"{slowdown:.2f}" for slowdown in slowdowns[name])]
        for name in runs
    ]
    means = (geometric_mean(column) for column in zip(*slowdowns.values(), strict=True))
    rows.append(["geometric mean", "", *(f"{mean:.2f}" for mean in means)])
    method = (
        "Elapsed time as a multiple of that with no profiler. It is taken inside the program, around each step of the "
        "work, and is the sum of each step's least time in any round. yappi runs the first tenth of the steps. "
        f"With {environment.versions}."
    )
    return Section(f"{environment.title}: slowdown", method, ["workload", PLAIN, *PROFILERS], rows, [])


def _against(runs: Runs, ours: str, theirs: str) -> Ratio:
    plain = _step_times(runs[PLAIN])
    return added_ratio(_work_time(runs, ours), _work_time(runs, theirs), steady_time(plain), noise(plain))


def _added_time(environment: Environment, runs: dict[str, Runs]) -> Section:
    pairs = [(CALLTREE, CPROFILE), (BUILTINS, CPROFILE), (CALLTREE, NO_BUILTINS)]
    ratios = {name: [_against(runs[name], *pair) for pair in pairs] for name in runs}
    means = [mean_ratio(column) for column in zip(*ratios.values(), strict=True)]
    rows = [[name, *map(str, row)] for name, row in (ratios | {"geometric mean": means}).items()]
    method = (
        "The time that pex adds over the time that cProfile adds. Where pex adds less than the noise of the runs with "
        "no profiler, the noise takes its place and the figure is a bound (≤)."
    )
    tree, builtins, _ = means
    title = environment.title
    targets = [
        Target(title, "CALLTREE adds at most 0.25 of what cProfile adds", str(tree), tree.meets(lambda x: x <= 0.25)),
        Target(title, "With builtins, it adds less than cProfile", str(builtins), builtins.meets(lambda x: x < 1)),
    ]
    columns = ["workload", *(f"{ours} / {theirs}" for ours, theirs in pairs)]
    return Section(f"{title}: added time", method, columns, rows, targets)


def _whole_command(environment: Environment, runs: dict[str, Runs], seconds: float) -> Section:
    rows, ratios = [], {}
    for name in runs:
        plain, ours, theirs = (min(run.seconds for run in runs[name][each]) for each in (PLAIN, CALLTREE, CPROFILE))
        ratios[name] = ours / theirs
        rows.append([name, f"{plain:.2f} s", f"{ours:.2f} s", f"{theirs:.2f} s", f"{ratios[name]:.2f}"])
    worst = max(ratios, key=lambda name: ratios[name])
    target = Target(
        environment.title,
        "`pex run` beats `python -m cProfile -o` on each workload of 1 s",
        f"{ratios[worst]:.2f} of its time at worst ({worst}, {seconds:g} s)",
        ratios[worst] < 1 if seconds == 1 else None,
    )
    method = "The least elapsed time of the command, with start-up, saving and, for pex, its short report."
    columns = ["workload", "`python`", "`pex run CALLTREE`", "`python -m cProfile -o`", "pex / cProfile"]
    return Section(f"{environment.title}: the whole command", method, columns, rows, [target])
