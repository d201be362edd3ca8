"""What profilers cost a job, measured in lockstep, and the tables of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import hypot, sqrt
from statistics import fmean, median

from benchmarks.bench import PLAIN, Bench, Command, progress
from benchmarks.lockstep import Contender, Job, started, take_turns
from benchmarks.page import Section, Target

Check = Callable[[Bench, str, Job], None]
"""Is given an installation of pex, its collection and the job that it profiled."""


@dataclass(frozen=True, order=True)
class Figure:
    value: float
    margin: float
    """At 95% confidence. It does not cover the differences between one process and the next."""

    @classmethod
    def median(cls, values: Sequence[float]) -> "Figure":
        ordered = sorted(values)
        outside = max(0, round(len(values) / 2 - sqrt(len(values))) - 1)
        return cls(median(ordered), (ordered[-1 - outside] - ordered[outside]) / 2)

    @classmethod
    def mean(cls, figures: Sequence["Figure"]) -> "Figure":
        return cls(fmean(each.value for each in figures), hypot(*(each.margin for each in figures)) / len(figures))

    def is_within(self, limit: float) -> bool | None:
        """None if the margin leaves it open."""
        return None if abs(self.value - limit) < self.margin else self.value <= limit

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ±{self.margin:{spec}}"


@dataclass(frozen=True)
class Race:
    times: dict[str, list[float]]
    """Of one repeat, by contender and turn."""

    def slowdown(self, name: str) -> Figure:
        return Figure.median([time / plain for time, plain in zip(self.times[name], self.times[PLAIN], strict=True)])

    def added(self, name: str) -> list[float]:
        return [time - plain for time, plain in zip(self.times[name], self.times[PLAIN], strict=True)]

    def fraction(self, name: str, peer: str) -> Figure:
        """The time that one contender adds over the time that another adds."""
        return Figure.median([ours / theirs for ours, theirs in zip(self.added(name), self.added(peer), strict=True)])


def under_pex(bench: Bench, name: str, definition: str, command: Command, check: Check) -> dict[str, Contender]:
    """A contender for each installation. Its collection is NAME.pex in that installation's scratch folder."""
    return {
        name + each.label: Contender(
            each.pex_run(definition, command, f"{name}.pex"),
            pause_profiler=True,
            check=partial(check, each, f"{name}.pex"),
        )
        for each in (bench, *bench.others)
    }


def race(
    bench: Bench, command: Command, profilers: Mapping[str, Contender], repeats: Mapping[str, int], turns: int
) -> dict[str, Race]:
    """Runs each work of `repeats` in one set of processes. `turns` is for the default of `--seconds`."""
    progress(f"{', '.join(repeats)}: {', '.join(profilers)}")
    turns = max(3, round(turns * bench.seconds))
    with started(bench, {PLAIN: Contender(command), **profilers}) as jobs:
        return {work: Race(take_turns(jobs, work, count, turns, bench.clock)) for work, count in repeats.items()}


@dataclass(frozen=True)
class Costs:
    bench: Bench
    subject: str
    races: Mapping[str, Race]
    calls: Mapping[str, int] | None = None
    """The calls in a repeat of each work. With them, a cost is the time added to a call, and else a slowdown."""

    def target(self, name: str, peer: str, limit: float) -> Target:
        fractions = {work: each.fraction(name, peer) for work, each in self.races.items()}
        mean, worst = Figure.mean(list(fractions.values())), max(fractions, key=fractions.__getitem__)
        goal = f"{name} adds at most {limit} of what {peer} adds"
        return Target(self.subject, goal, f"{mean:.3f}; {fractions[worst]:.3f} on {worst}", mean.is_within(limit))

    def section(self, title: str, note: str, limits: Mapping[tuple[str, str], float]) -> Section:
        """`limits` has the most that a definition may add, as a fraction of what a peer adds."""
        profilers = list(next(iter(self.races.values())).times)[1:]
        pairs = [(name + each.label, peer) for name, peer in limits for each in (self.bench, *self.bench.others)]
        figures = {
            work: [*(self._cost(work, name) for name in profilers), *(each.fraction(*pair) for pair in pairs)]
            for work, each in self.races.items()
        }
        if len(figures) > 1:
            figures["mean"] = [Figure.mean(column) for column in zip(*figures.values(), strict=True)]
        specs = [",.1f" if self.calls else ".3f"] * len(profilers) + [".3f"] * len(pairs)
        rows = [[work, self._plain(work), *map(format, row, specs)] for work, row in figures.items()]
        cost = "the nanoseconds that it adds to a call" if self.calls else "the job's slowdown"
        method = f"In lockstep, by {self.bench.clock} time. A profiler's column has {cost}"
        method += f"{', and A / B is the time that A adds over the time that B adds' if pairs else ''}. {note}"
        columns = ["work", PLAIN, *profilers, *map(" / ".join, pairs)]
        targets = [self.target(*pair, limit) for pair, limit in limits.items()]
        return Section(f"{self.subject}: {title}", method, columns, rows, targets)

    def _cost(self, work: str, name: str) -> Figure:
        if not self.calls:
            return self.races[work].slowdown(name)
        return Figure.median([seconds * 1e9 / self.calls[work] for seconds in self.races[work].added(name)])

    def _plain(self, work: str) -> str:
        if work not in self.races:
            return ""
        seconds = median(self.races[work].times[PLAIN])
        seconds /= self.calls[work] if self.calls else 1
        return f"{seconds * 1e9:.1f} ns" if seconds < 1e-5 else f"{seconds * 1e3:.1f} ms"
