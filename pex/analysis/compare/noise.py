"""How far a figure can move between two runs of the same code. docs/compare.md has the rule and its record."""

from dataclasses import dataclass
from math import hypot, log, sqrt
from statistics import median

from pex.analysis.compare.matching import Pair
from pex.analysis.compare.runs import Run
from pex.analysis.rows import Row
from pex.analysis.totals import grand_totals
from pex.model.metrics import Unit

_DEVIATIONS = 3
_LEAST_SCATTER, _UNKNOWN_SCATTER = 0.03, 0.08
_CROWDING, _MOST_CROWDED = 0.03, 4
"""On a busy machine even CPU time scatters more, as caches and cores are shared."""
_QUEUE_SCATTER = 0.25
_HOOK_ERROR = 0.05
_SLOWEST = 1.5
_FEWEST_WITNESSES = 5
_WITNESS_SHARE = 0.002
SAME_CALLS = 0.01
_TIME_SLICE_US = 4000
_FLOORS = {"_us": 5000, "samples": 10, "faults": 100, "disk_bytes": 1e6, "memory_bytes": 1e6, "peak_bytes": 1e6}
"""By the end of its name, each metric that varies from run to run, and the rise that never counts."""


def added(rows: list[Row], column: str) -> float:
    return sum(row.get(column) or 0 for row in rows)


def floor_of(metric: str) -> float:
    """0 for a metric that is exact."""
    return next((floor for end, floor in _FLOORS.items() if metric.endswith(end)), 0)


@dataclass(frozen=True)
class Noise:
    metric: str
    speed: float = 1
    """How much longer the same work took in the new run, by the typical row."""
    scatter: float = _UNKNOWN_SCATTER
    """The standard deviation of a row, as a share of it."""
    queueing: float = 0
    """Time spent ready to run, for each unit of CPU time."""
    call_cost_us: float = 0
    samples_per_reading: float = 1

    @classmethod
    def of(cls, base: Run, new: Run, pairs: list[Pair], scale: float) -> "Noise":
        """`scale` turns the base's samples into those of the new run's interval."""
        metric, collection = new.metric, new.collection
        if new.field.unit is not Unit.NANOSECONDS and not metric.endswith("samples"):
            return cls(metric)
        cpu = next((name for name in ("inline_cpu_us", "samples", "cpu_us") if name in new.columns), metric)
        least = max(_WITNESS_SHARE * added(base.rows, cpu), 20 if cpu == "samples" else 500)
        large = [pair for pair in pairs if min(added(pair.base, cpu) * scale, added(pair.new, cpu)) >= least]
        witnesses = [p for p in large if abs(calls_rise(p)) <= SAME_CALLS]
        ratios = [added(pair.new, cpu) / (added(pair.base, cpu) * scale) for pair in witnesses]
        speed, scatter = 1.0, _UNKNOWN_SCATTER
        if len(ratios) >= _FEWEST_WITNESSES:
            typical = median(ratios)
            speed = min(max(typical, 1), _SLOWEST)
            scatter = max(1.4826 * median(abs(log(ratio / typical)) for ratio in ratios), _LEAST_SCATTER)
        queueing = _queueing(large, cpu)
        scatter = hypot(scatter, _CROWDING * min(queueing, _MOST_CROWDED))
        calls = grand_totals(collection)["calls"]
        cost = (collection.overhead_removed_ns or 0) / 1000 / calls if calls else 0
        profiles = filter(None, (base.collection.profile, collection.profile))
        coarse = max((int(each.stacks.samples.sum()) / (each.readings or 1) for each in profiles), default=1)
        return cls(metric, speed, scatter, queueing, cost, max(coarse, 1))

    def allowance(self, base: float, new: float, rows: list[Row]) -> float:
        """The rise that noise can explain. `rows` are those of the new run."""
        metric, expected = self.metric, base * self.speed
        deviation, queued = self.scatter * expected, 0.0
        if metric.endswith("samples"):
            deviation = hypot(deviation, sqrt((expected + new) * self.samples_per_reading))
        elif metric.endswith("_us") and "wait" not in metric:
            calls = (added(rows, "calls") + added(rows, "calls_made")) / 2
            deviation = hypot(deviation, _HOOK_ERROR * self.call_cost_us * calls)
        if "elapsed" in metric or "wait" in metric:
            cpu = metric.replace("wait_samples", "samples").replace("elapsed", "cpu").replace("wait", "cpu")
            queued = self.queueing * added(rows, cpu)
            turn = (_TIME_SLICE_US if metric.endswith("_us") else _TIME_SLICE_US / 1000) * (1 + self.queueing)
            deviation = hypot(deviation, sqrt(queued * turn), _QUEUE_SCATTER * queued)
        return expected - base + queued + _DEVIATIONS * deviation


def calls_rise(pair: Pair) -> float:
    """As a share. 0 where calls are not counted."""
    before = added(pair.base, "calls")
    return (added(pair.new, "calls") - before) / (before or 1)


def _queueing(pairs: list[Pair], cpu: str) -> float:
    """All busy rows wait for a processor alike. The one that waited most is left out: it may have slept."""
    wait = cpu.replace("cpu", "wait") if "cpu" in cpu else "wait_samples"
    calm = sorted(pairs, key=lambda pair: added(pair.new, wait) / added(pair.new, cpu))[:-1]
    rows = [row for pair in calm for row in pair.new]
    return added(rows, wait) / added(rows, cpu) if rows else 0
