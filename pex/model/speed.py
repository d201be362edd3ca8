"""How fast the processors were while they ran the jobs."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt


@dataclass(frozen=True)
class Speed:
    """The times of a fixed piece of work, each weighted by the jobs' CPU time that its reading stands for."""

    cpu_ns: int
    """The sum of the weights."""
    work_ps: int
    """The harmonic mean, to which the time of any given amount of work is proportional."""
    mean_work_ps: int
    """The arithmetic mean, which is the further above the other the more the speed varied."""

    @classmethod
    def together(cls, parts: Iterable["Speed | None"]) -> "Speed | None":
        known = [part for part in parts if part]
        if not (cpu_ns := sum(part.cpu_ns for part in known)):
            return None
        harmonic = cpu_ns / sum(part.cpu_ns / part.work_ps for part in known)
        return cls(cpu_ns, round(harmonic), round(sum(part.cpu_ns * part.mean_work_ps for part in known) / cpu_ns))

    @property
    def spread(self) -> float:
        """The readings' standard deviation, as a share of their mean."""
        return sqrt(max(0, self.mean_work_ps / self.work_ps - 1))
