"""Whether each cause of waiting gets the time that the kernel gives it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, progress
from benchmarks.page import Section, Target

PROGRAM = Path(__file__).parents[4] / "tests" / "programs" / "known_waits.py"
CAUSES = ("runqueue", "gil", "lock", "disk", "network", "pipe", "sleep", "child")
LIMIT, WAIT_SECONDS = 0.05, 0.5


def measure(bench: Bench) -> Iterator[Section]:
    rows, targets = [], []
    for python in bench.pythons:
        progress(f"{python.name}, waits")
        true, reported = Counter[str](), Counter[str]()
        for threads in ("alone", "threads"):
            truth = bench.collect("CALLTREE", [python.path, PROGRAM, str(WAIT_SECONDS), threads], "waits.pex").json()
            for row in bench.rows("waits.pex", "--flat"):
                if row["module"] == "__main__" and (known := truth.get(row["procedure"])):
                    true.update({known["cause"]: known["blocked"]})
                    true.update(runqueue=known["queued"])
                    reported.update({cause: row[f"cum_wait_{cause}_us"] for cause in CAUSES})
        errors = [reported[cause] / max(true[cause], 1) - 1 for cause in CAUSES]
        rows.append([python.name, *(f"{error:+.1%}" for error in errors)])
        worst = max(map(abs, errors))
        goal = f"Each cause of waiting is within {LIMIT:.0%} of the truth"
        targets.append(Target(python.name, goal, f"{worst:.1%}", worst <= LIMIT))
    method = (
        "Each function of a program waits for one thing, in one thread and then in several. The truth is what the "
        "function's own clocks and the kernel's count of its time on the run queue say in the same run. The table has "
        "the error of each cause under CALLTREE."
    )
    yield Section("Waits by cause", method, ["Python", *CAUSES], rows, targets)
