"""A session's clock, and the stretches of it in which collection was on."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from pex.abi.session import SessionState
from pex.arch.current import machine
from pex.process.agent import agent_library

_CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")


@dataclass
class Timeline:
    """Times are ticks: of the cycle counter where the kernel itself trusts it, else nanoseconds."""

    uses_cycles: bool
    ticks_per_ns: float
    began: int = 0
    switches: list[int] = field(default_factory=list)
    """When collection went on, off, on, and so on."""
    stopped: bool = False

    @classmethod
    def begin(cls) -> "Timeline":
        uses_cycles = _CLOCK_SOURCE.exists() and _CLOCK_SOURCE.read_text().strip() == machine.CYCLE_CLOCK_SOURCE
        timeline = cls(uses_cycles, _cycles_per_ns() if uses_cycles else 1.0)
        timeline.began = timeline.now()
        return timeline

    def now(self) -> int:
        return int(agent_library().pex_cycles()) if self.uses_cycles else time.monotonic_ns()

    @property
    def cycles_per_ns(self) -> float:
        """0 if the ticks are not cycles."""
        return self.ticks_per_ns if self.uses_cycles else 0.0

    def ns(self, ticks: int) -> int:
        return round(ticks / self.ticks_per_ns)

    def tick_at(self, ns: int) -> int:
        """The tick of a time that is counted from the session's beginning."""
        return self.began + round(ns * self.ticks_per_ns)

    @property
    def is_on(self) -> bool:
        return len(self.switches) % 2 == 1 and not self.stopped

    @property
    def state(self) -> SessionState:
        if self.stopped:
            return SessionState.STOPPED
        return SessionState.COLLECTING if self.is_on else SessionState.SUSPENDED

    def change(self, state: SessionState) -> None:
        if (state is SessionState.COLLECTING) != self.is_on:
            self.switches.append(self.now())
        self.stopped = state is SessionState.STOPPED

    @property
    def paused_at(self) -> int:
        """When collection last went off."""
        return [self.began, *self.switches][::2][-1]

    @property
    def skipped(self) -> int:
        """The ticks of the suspensions that are over."""
        return sum(on - off for off, on in zip([self.began, *self.switches[1::2]], self.switches[::2], strict=False))

    def counted(self, start: int, end: int) -> int:
        """The ticks between two times in which collection was on."""
        switches = self.switches
        if 0 < len(switches) < 3 and switches[0] <= start <= end <= (switches[1:] or [end])[0]:  # As for most jobs.
            return end - start
        stretches = zip(switches[::2], [*switches[1::2], end], strict=False)
        return sum(max(0, min(off, end) - max(on, start)) for on, off in stretches)

    def was_on(self, tick: int) -> bool:
        return self.counted(tick, tick + 1) > 0


def _cycles_per_ns() -> float:
    """The rate of the cycle counter, good to about ten parts in a million."""
    first_cycles, first_ns = _both_clocks()
    time.sleep(0.004)
    last_cycles, last_ns = _both_clocks()
    return (last_cycles - first_cycles) / (last_ns - first_ns)


def _both_clocks() -> tuple[int, int]:
    """The pair of readings that lay closest together."""
    cycles = agent_library().pex_cycles
    tries = [(cycles(), time.monotonic_ns(), cycles()) for _ in range(30)]
    before, ns, after = min(tries, key=lambda readings: readings[2] - readings[0])
    return (before + after) // 2, ns
