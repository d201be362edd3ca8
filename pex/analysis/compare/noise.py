"""How far a figure can move between two runs of the same code. docs/compare.md has the rule."""

from dataclasses import dataclass
from math import hypot, log, sqrt
from statistics import median

from pex.analysis.compare.matching import Pair
from pex.analysis.compare.runs import Run, column_sum
from pex.analysis.compare.speed import SpeedChange, sampled_share
from pex.analysis.listing.rows import Row
from pex.analysis.stacks.totals import grand_totals
from pex.model.metrics import CPU, SAMPLES, Time, Unit

_DEVIATIONS = 3
_SCATTER, _SCATTER_WITHOUT_SPEED = 0.042, 0.08
"""The standard deviation of the total, as a share of it. A busy or unsteady machine adds to it, and so does the part of
a margin that is due to chance."""
_ROW_SCATTER = 0.04
"""A small row's additional scatter. The row may also have run in one stretch, at any of the run's speeds."""
_PEAK_SCATTER = 0.08
"""The heap's peak may come at another of several moments that hold about as much, and then be shared out otherwise."""
_CONTENTION, _MOST_QUEUEING = 0.015, 4
"""On a busy machine even CPU time scatters more, as caches and cores are shared."""
_QUEUE_SCATTER = 0.25
_HOOK_ERROR, _HOOK_ERROR_IN_ROW = 0.06, 0.18
"""The error as a share of the hooks' cost. Its sum is better known than its split between callers and callees."""
_FEWEST_ROWS = 5
_LARGE_ROW_SHARE = 0.002
SAME_CALLS = 0.01
_TIME_SLICE_US = 4000


@dataclass(frozen=True)
class Noise:
    run: Run
    """The new run."""
    cpu: str = ""
    """The column of a row's own CPU time. Empty if the report has none."""
    speed: SpeedChange | None = None
    scatter: float = _SCATTER_WITHOUT_SPEED
    """The standard deviation that all rows share, as a share of each."""
    row_scatter: float = 0
    """The additional standard deviation of a small row, as a share of it."""
    queueing: float = 0
    """Time spent ready to run, for each unit of CPU time."""
    call_cost_us: float = 0
    samples_per_reading: float = 1
    sampled: float | None = None
    """The share of the CPU time that has samples in the new run, over that in the base."""

    @classmethod
    def of(cls, base: Run, new: Run, pairs: list[Pair], scale: float) -> "Noise":
        """`scale` turns the base's samples into those of the new run's interval."""
        metric, collection = new.declared, new.collection
        if new.type == "heap":
            return cls(new, scatter=0, row_scatter=_PEAK_SCATTER * (metric.name == "peak_bytes"))
        if metric.unit is not Unit.NANOSECONDS and not metric.is_sampled:
            return cls(new)
        cpu = next((name for name in ("inline_cpu_us", "samples", "cpu_us") if name in new.columns), "")
        size = cpu or new.metric
        least = max(_LARGE_ROW_SHARE * column_sum(base.rows, size), 20 if cpu == "samples" else 500)
        large = [
            pair for pair in pairs if min(column_sum(pair.base, size) * scale, column_sum(pair.new, size)) >= least
        ]
        speed = SpeedChange.between(base.collection, collection) if Time.CPU in metric.time else None
        if speed:
            scatter, row_scatter = hypot(_SCATTER, speed.factor_error), hypot(_ROW_SCATTER, speed.spread)
        else:
            scatter, row_scatter = _SCATTER_WITHOUT_SPEED, _scatter_among(large, size)
        queueing = _queueing(large, size)
        scatter = hypot(scatter, _CONTENTION * min(queueing, _MOST_QUEUEING))
        calls = grand_totals(collection)["calls"]
        cost = (collection.overhead_removed_ns or 0) / 1000 / calls if calls else 0
        profiles = filter(None, (base.collection.profile, collection.profile))
        coarse = max((int(each.stacks["samples"].sum()) / (each.readings or 1) for each in profiles), default=1)
        # A sampler that has waited for a processor lets one reading stand for all the intervals that it missed.
        clumped = 1 + max(coarse - 1, 0) * (1 + queueing * _TIME_SLICE_US / 1000)
        before, after = sampled_share(base.collection), sampled_share(collection)
        sampled = after / before if before and after and metric is SAMPLES and new.prefix != "charged_" else None
        return cls(new, cpu, speed, scatter, row_scatter, queueing, cost, clumped, sampled)

    def _cpu_in(self, rows: list[Row]) -> float:
        """The rows' time on a processor, in the unit and with the prefix of the compared column."""
        return column_sum(rows, self.run.prefix + (SAMPLES if self.run.declared.is_sampled else CPU).column)

    def expected(self, base: float, rows: list[Row]) -> float:
        """The base's figure, had its `rows` run on the machine of the new run."""
        factor = self.speed.factor(rows, self.cpu) if self.speed else 1
        if self.run.declared.time is Time.ELAPSED and (elapsed := column_sum(rows, self.run.metric)):
            factor = 1 + (factor - 1) * min(1, self._cpu_in(rows) / elapsed)
        return base * factor * (self.sampled or 1)

    def allowance(self, pair: Pair, expected: float, new: float, share: float) -> float:
        """The rise over `expected` that noise can explain, in a row with this share of the base's total."""
        metric, rows, rest = self.run.declared, pair.new, max(0, 1 - share)
        deviation, queued = hypot(self.scatter, self.row_scatter * sqrt(rest)) * expected, 0.0
        if metric.is_sampled:
            # With the total tied to the kernel's CPU time, chance only moves samples between rows.
            chance = (expected + new) * self.samples_per_reading * (rest if self.sampled else 1)
            deviation = hypot(deviation, sqrt(chance))
        elif metric.unit is Unit.NANOSECONDS and (metric.time is not Time.WAIT or self.run.collection.profile):
            calls = (column_sum(rows, "calls") + column_sum(rows, "calls_made")) / 2
            error = hypot(_HOOK_ERROR, _HOOK_ERROR_IN_ROW * sqrt(rest))
            deviation = hypot(deviation, error * self.call_cost_us * calls)
            # The bias in a margin is alike in both runs, and cancels. What is due to chance does not.
            deviation = hypot(deviation, sqrt(column_sum(pair.base, "variance") + column_sum(rows, "variance")))
        elif self.run.heap_sample_bytes:
            deviation = hypot(deviation, sqrt(column_sum(pair.base, "variance") + column_sum(rows, "variance")))
        if Time.WAIT in metric.time:
            queued = self.queueing * self._cpu_in(rows)
            turn = (_TIME_SLICE_US / 1000 if metric.is_sampled else _TIME_SLICE_US) * (1 + self.queueing)
            deviation = hypot(deviation, sqrt(queued * turn), _QUEUE_SCATTER * queued)
        # More calls are exact evidence of more work, so less is asked of the time, and least of the total.
        has_more_work = calls_rise(pair) * expected > deviation
        return queued + (1 + sqrt(rest) if has_more_work else _DEVIATIONS) * deviation

    def hook_allowance(self, total: Pair) -> float:
        """By how much the total may be off, through the error in the hooks' cost that was removed."""
        has_cpu = Time.CPU in self.run.declared.time
        return _DEVIATIONS * _HOOK_ERROR * self.call_cost_us * column_sum(total.new, "calls") if has_cpu else 0

    def is_mostly_of_hooks(self, total: Pair, expected: float) -> bool:
        """Whether the error in the hooks' cost is the larger part of the total's noise."""
        return self.hook_allowance(total) > _DEVIATIONS * _SCATTER * expected

    def work_of_added_calls(self, pairs: list[Pair]) -> float:
        """The CPU time that the change in each row's calls comes to, at the base's time for a call."""
        factor = self.speed.factor([row for pair in pairs for row in pair.base], self.cpu) if self.speed else 1
        return factor * sum(
            calls_rise(pair) * column_sum(pair.base, self.cpu) for pair in pairs if column_sum(pair.base, "calls")
        )

    def unattributed_allowance(self, expected: float, overhead: float) -> float:
        """The rise in unattributed CPU time that noise can explain, including the error in the hooks' cost."""
        scatter = hypot(max(self.scatter, _SCATTER_WITHOUT_SPEED), self.row_scatter)
        return _DEVIATIONS * hypot(scatter * expected, _HOOK_ERROR * overhead)


def calls_rise(pair: Pair) -> float:
    """The rise in a row's calls, as a share of the base's. 0 where calls are not counted."""
    before = column_sum(pair.base, "calls")
    return (column_sum(pair.new, "calls") - before) / (before or 1)


def _scatter_among(pairs: list[Pair], column: str) -> float:
    """How unlike the changes of rows with the same calls are. What they have in common is never put down to noise."""
    same = [pair for pair in pairs if abs(calls_rise(pair)) <= SAME_CALLS]
    changes = [log(column_sum(pair.new, column) / column_sum(pair.base, column)) for pair in same]
    if len(changes) < _FEWEST_ROWS:
        return 0
    typical = median(changes)
    return 1.4826 * median(abs(change - typical) for change in changes)


def _queueing(pairs: list[Pair], cpu: str) -> float:
    """All busy rows wait for a processor alike. The one that waited most is left out: it may have slept."""
    wait = cpu.replace("cpu", "wait") if "cpu" in cpu else "wait_samples"
    calm = sorted(pairs, key=lambda pair: column_sum(pair.new, wait) / column_sum(pair.new, cpu))[:-1]
    rows = [row for pair in calm for row in pair.new]
    return column_sum(rows, wait) / column_sum(rows, cpu) if rows else 0
