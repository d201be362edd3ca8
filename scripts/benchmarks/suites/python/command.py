"""The time of a whole `pex run` of a Python program, beside that of `python -m cProfile`."""

from collections.abc import Iterator
from functools import partial

from benchmarks.bench import PLAIN, Bench
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.python.workloads import WORKLOADS, check_calls, environments, workload

PEX, CPROFILE = "`pex run CALLTREE`", "`python -m cProfile -o`"


def measure(bench: Bench) -> Iterator[Section]:
    for place in environments(bench):
        rows, ratios = [], {}
        for name in WORKLOADS:
            steps = bench.run(workload(place, name, f"--seconds={bench.seconds}")).json()["steps"]
            python, *arguments = command = workload(place, name, f"--steps={steps}")
            contenders = {
                PLAIN: partial(bench.run, command),
                PEX: partial(bench.collect, "CALLTREE", command, "command.pex"),
                CPROFILE: partial(bench.run, [python, "-m", "cProfile", "-o", "command.pstats", *arguments]),
            }
            runs = interleave(f"{place.title}, {name}", contenders, bench.rounds)
            check_calls(bench, "command.pex", "next_step", steps)
            times = {each: min(run.seconds for run in runs[each]) for each in runs}
            ratios[name] = times[PEX] / times[CPROFILE]
            rows.append([name, *(f"{seconds:.2f} s" for seconds in times.values()), f"{ratios[name]:.2f}"])
        worst = max(ratios, key=ratios.__getitem__)
        target = Target(
            place.title,
            f"`pex run` beats {CPROFILE} on each workload of 1 s",
            f"{ratios[worst]:.2f} of its time at worst ({worst}, {bench.seconds:g} s)",
            ratios[worst] < 1 if bench.seconds == 1 else None,
        )
        method = "The least elapsed time of the command, with start-up, saving and, for pex, its short report."
        columns = ["workload", PLAIN, PEX, CPROFILE, "pex / cProfile"]
        yield Section(f"{place.title}: the whole command", method, columns, rows, [target])
