"""The share of the CPU that profilers give to call-heavy functions, beside the share that they have with none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.bench import BenchmarkError
from benchmarks.page import Target

Times = dict[str, float]  # Cumulative, by function, in any one unit.


@dataclass(frozen=True)
class Shares:
    runs: dict[str, list[Times]]
    plain: str
    """The contender that has no profiler."""
    loop: str
    """The function that each shape takes turns with."""

    def row(self, shape: str, profilers: Sequence[str]) -> list[str]:
        true = self._share(self.plain, shape)
        errors = (self._error(profiler, shape) for profiler in profilers)
        return [shape, f"{true:.1f}%", *(f"{true + points:.1f}% ({points:+.1f})" for points in errors)]

    def target(self, subject: str, shapes: Iterable[str], definitions: Sequence[str], limit_points: int) -> Target:
        points, shape, definition = max(
            (abs(self._error(definition, shape)), shape, definition) for shape in shapes for definition in definitions
        )
        return Target(
            subject,
            f"A CPU share is within {limit_points} points of the true one",
            f"{points:.1f} points at worst ({shape}, {definition})",
            points <= limit_points,
        )

    def _error(self, profiler: str, shape: str) -> float:
        return self._share(profiler, shape) - self._share(self.plain, shape)

    def _share(self, contender: str, shape: str) -> float:
        rounds = self.runs[contender]
        if any(shape not in times or self.loop not in times for times in rounds):
            raise BenchmarkError(f"{contender} has no row for {shape} or for {self.loop}.")
        return median(100 * times[shape] / (times[shape] + times[self.loop]) for times in rounds)
