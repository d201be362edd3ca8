"""Interleaved rounds, and statistics that stand up to a noisy machine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import TypeVar

from benchmarks.bench import progress

Result = TypeVar("Result")

FINEST_DIFFERENCE = 0.01  # Of a run's time. Two processes that do the same work differ by this much.


def interleave(what: str, contenders: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    """Runs each contender once a round. The order rotates, so that a drift in the machine's speed favours none."""
    names = list(contenders)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for number in range(rounds):
        progress(f"{what}: round {number + 1} of {rounds}")
        first = number % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(contenders[name]())
    return results


def steady_time(rounds: Sequence[Sequence[float]]) -> float:
    """The sum of each step's least time. Noise only adds time, and seldom to the same step in every round."""
    return sum(min(times) for times in zip(*rounds, strict=True))


def noise(rounds: Sequence[Sequence[float]]) -> float:
    """The least difference from `steady_time(rounds)` that means anything."""
    steady = steady_time(rounds)
    typical = sum(median(times) for times in zip(*rounds, strict=True))
    return max(typical - steady, steady * FINEST_DIFFERENCE)


@dataclass(frozen=True)
class Ratio:
    """A ratio, or an upper bound on it. The value is None if the noise hides even that."""

    value: float | None
    is_bound: bool = False

    def __str__(self) -> str:
        return "lost in noise" if self.value is None else f"{'≤ ' * self.is_bound}{self.value:.2f}"

    def meets(self, test: Callable[[float], bool]) -> bool | None:
        """Whether it is low enough, or None if that cannot be told."""
        if self.value is None:
            return None
        return test(self.value) or (None if self.is_bound else False)


def added_ratio(ours: float, theirs: float, plain: float, resolution: float) -> Ratio:
    """Our added time over theirs.

    An added time near or below zero would drag a geometric mean down to nothing. It is raised to the resolution, which
    errs against us, and the result is marked as a bound.
    """
    if theirs - plain <= resolution:
        return Ratio(None)
    return Ratio(max(ours - plain, resolution) / (theirs - plain), is_bound=ours - plain < resolution)


def mean_ratio(ratios: Sequence[Ratio]) -> Ratio:
    values = [ratio.value for ratio in ratios if ratio.value is not None]
    if len(values) < len(ratios):
        return Ratio(None)
    return Ratio(geometric_mean(values), any(ratio.is_bound for ratio in ratios))
