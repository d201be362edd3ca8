"""How true the shares of a sampled heap are."""

from collections.abc import Iterator

from benchmarks.bench import PROGRAMS, Bench
from benchmarks.page import Section, Target
from benchmarks.suites.memory.contenders import INTERVAL, sampled_definition

MOST_POINTS = 5


def measure(bench: Bench) -> Iterator[Section]:
    for python in bench.pythons:
        errors: dict[str, list[float]] = {}
        for _ in range(bench.rounds):
            command = [python.path, PROGRAMS / "heap_split.py"]
            truth = _shares(bench.collect(sampled_definition(bench), [*command], "shares.pex").json())
            rows = bench.rows("shares.pex", "--type", "heap", "--tree")
            sampled = _shares({row["procedure"]: row["cum_peak_bytes"] for row in rows if row["procedure"] in truth})
            for name, share in truth.items():
                errors.setdefault(name, []).append(sampled.get(name, 0) - share)
        table = [
            [name, f"{truth[name]:.1f}%", f"{min(each):+.1f} to {max(each):+.1f}"] for name, each in errors.items()
        ]
        worst, title = max(abs(error) for each in errors.values() for error in each), f"Python {python.name}"
        goal = f"Each sampled share of the heap is within {MOST_POINTS} points"
        method = f"Shares of the peak with `heap = {INTERVAL}`, against the sizes that the program adds up."
        target = Target(title, goal, f"{worst:.1f} points at worst", worst <= MOST_POINTS)
        yield Section(f"{title}: a sampled heap", method, ["function", "share", "error in points"], table, [target])


def _shares(held: dict[str, int]) -> dict[str, float]:
    return {name: 100 * size / sum(held.values()) for name, size in held.items()}
