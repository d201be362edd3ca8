"""The gate's test of CPU time that is in no procedure, such as a static program's. No row shows its rise."""

from dataclasses import dataclass

from pex.analysis.compare.noise import Noise
from pex.analysis.compare.runs import Run
from pex.analysis.jobs.balance import balances

_FLOOR_US = 10_000
"""Starting and ending a few processes varies by several milliseconds."""


@dataclass(frozen=True)
class _Cpu:
    """A run's CPU time, in microseconds."""

    rows: float
    unattributed: float
    overhead: float

    @classmethod
    def of(cls, run: Run) -> "_Cpu":
        parts = balances(run.collection)
        rest = sum(each.known_unattributed_ns for each in parts)
        rows, overhead = sum(each.rows_ns for each in parts), sum(each.overhead_ns for each in parts)
        return cls(rows / 1000, rest / 1000, overhead / 1000)


def unattributed_defects(base: Run, new: Run, noise: Noise | None, percent: float) -> list[str]:
    """A defect if unattributed time rose by over `percent` of the base's CPU time, and by more than any `noise`."""
    if new.type != "stats" or not new.metric.endswith(("cpu_us", "elapsed_us")):
        return []
    before, after = _Cpu.of(base), _Cpu.of(new)
    # The time may be native code's, which is excused on a slower machine and need not gain on a faster one.
    factor = max(1, noise.speed.usual_factor) if noise and noise.speed else 1
    expected, whole = before.unattributed * factor, (before.rows + before.unattributed) * factor
    overhead = max(before.overhead, after.overhead)
    allowance = max(_FLOOR_US, noise.unattributed_allowance(expected, overhead)) if noise else 0
    if after.unattributed - expected <= max(allowance, whole * percent / 100):
        return []
    return [
        f"The new run has {after.unattributed / 1000:,.1f} ms of CPU time in no procedure, and the base "
        f"{before.unattributed / 1000:,.1f} ms. See which jobs used it with --type task --metric cpu."
    ]
