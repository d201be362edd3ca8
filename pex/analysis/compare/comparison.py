"""The changes from one run to another, ranked, and the gate's verdict on each."""

from dataclasses import dataclass, replace

from pex.analysis.compare.matching import Pair, match_rows
from pex.analysis.compare.noise import SAME_CALLS, Noise, calls_rise
from pex.analysis.compare.runs import Run, column_sum, read_runs
from pex.analysis.compare.validity import defects, failures, unattributed_defects
from pex.analysis.events.defaults import SUMMARIES
from pex.analysis.listing.rows import Row
from pex.analysis.platform import platform_of
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.metrics import CPU, WAIT, Time, Unit

TINY_PERCENT, TINY_WITH_MORE_CALLS = 5, 2
"""A rise below this share of the total never fails: one stall can add a few percent to a row, but no calls."""
_WAIT_OF_NOTE = 0.2
_BUSY = 0.5
_MOST_STEADYING = 50
_NOTABLY_FASTER = 0.9
_COARSE_PERCENT = 25
"""A pass comes with a warning where noise would explain so large a rise in the total."""
_FOR_SHORT_CALLS = "Compare samples, as PGMPROF takes them."
_FOR_HEAP_SAMPLES = "Give `heap` a smaller size, or track every block with heap = true."
_FOR_NOISE = "Run them again on a quieter machine, or merge several runs on each side."


@dataclass(frozen=True)
class Gate:
    fail_over: float | None = None
    min_percent: float | None = None
    """A rise below this percentage of the base's total never fails."""
    exact: bool = False
    """Whether to make no allowance for noise or for the machine's speed."""


@dataclass(frozen=True)
class Change:
    pair: Pair
    base: float
    new: float
    expected: float
    """The base's figure at the speed of the new run's machine. The gate judges the rise over this."""
    noise: float | None
    """The rise over `base` that the machine and noise can explain. None where the figures are exact."""
    failed: bool

    @property
    def amount(self) -> float:
        return round(self.new - self.base, 3)

    @property
    def percent(self) -> float | None:
        return round(100 * self.amount / self.base, 4) if self.base else None

    @property
    def judged_percent(self) -> float | None:
        return 100 * (self.new / self.expected - 1) if self.expected else None

    @property
    def allowance(self) -> float:
        """The rise over `expected` that noise can explain."""
        return 0 if self.noise is None else self.base + self.noise - self.expected

    @property
    def is_noise(self) -> bool:
        if self.noise is None or self.failed:
            return False
        return min(self.base, self.expected) - self.allowance <= self.new <= self.expected + self.allowance

    @property
    def status(self) -> str:
        if not (self.pair.base and self.pair.new):
            return "new" if self.pair.new else "vanished"
        return "changed" if self.amount else "same"


@dataclass(frozen=True)
class Comparison:
    base: Run
    new: Run
    gate: Gate
    total: Change
    changes: list[Change]
    """The changes that fail the gate come first, and then the largest."""
    speed: float
    """How much longer the machine took over the same work in the new run. 1 if no allowance is made for that."""
    defects: list[str]
    """Why the runs cannot pass, whatever their figures."""
    warnings: list[str]

    @property
    def regressed(self) -> bool:
        return self.total.failed or any(change.failed for change in self.changes)

    @property
    def failed(self) -> bool:
        return self.regressed or (self.gate.fail_over is not None and bool(self.defects))


def compare(base: Collection, new: Collection, query: Query, asked: str | None, gate: Gate) -> Comparison:
    """With no metric asked for, CPU time gives way to elapsed time where it would hide longer waits."""
    try:
        before, after = read_runs(base, new, query, asked)
    except PexError as refusal:  # A run that broke off may have measured nothing.
        causes = [f"{each.name} {failure}. " for each in (base, new) for failure in failures(each)]
        raise PexError(f"{''.join(causes)}{refusal}") from None
    metric, scale = after.metric, _scale(before, after)
    owner = query.owner or "job" * (after.report.listing.subjects == ("job",))
    pairs = match_rows(before.rows, after.rows, (base, new), owner)
    noise = Noise.of(before, after, pairs, scale)
    floor = 0 if gate.exact else after.declared.noise_floor
    whole = round(_total(before, query) * scale, 3)
    expected_whole = noise.expected(whole, before.rows) if floor else whole

    def judged(pair: Pair, old: float, now: float, *, can_fail: bool) -> Change:
        expected = round(noise.expected(old, pair.base), 3) if floor else old
        allowance = noise.allowance(pair, expected, now, old / whole if whole else 1) if floor else 0
        usual = TINY_WITH_MORE_CALLS if calls_rise(pair) > SAME_CALLS else TINY_PERCENT
        usual *= bool(floor) and not after.is_of_one_call
        tiny = expected_whole * (usual if gate.min_percent is None else gate.min_percent) / 100
        rise, limit = now - expected, gate.fail_over
        is_over = limit is not None and rise * 100 > limit * expected
        counts = rise > allowance and rise >= max(tiny, floor / _calls_behind(after, pair))
        explained = round(expected - old + allowance, 3) if floor else None
        return Change(pair, old, now, expected, explained, can_fail and is_over and counts)

    def figure(rows: list[Row], factor: float) -> float:
        whole = max((row[metric] for row in rows), default=0) if after.is_of_one_call else column_sum(rows, metric)
        return round(whole * factor, 3)

    changes = [judged(p, figure(p.base, scale), figure(p.new, 1), can_fail=bool(p.base)) for p in pairs]
    changes.sort(key=lambda change: (not change.failed, -abs(change.amount), change.status == "same", -change.new))
    total = judged(
        Pair(before.rows, after.rows), whole, round(_total(after, query), 3), can_fail=not after.is_of_one_call
    )
    speed = noise.speed.ratio if noise.speed and floor else 1
    found_defects = defects(before, after)
    least = TINY_PERCENT * bool(floor) if gate.min_percent is None else gate.min_percent
    if gate.fail_over is not None and floor and not (total.failed or after.is_of_one_call):
        total, more = _by_calls(total, pairs, noise, max(gate.fail_over, least))
        found_defects += more
    warnings = _warnings(before, after, noise) + (_about_speed(before, after, noise, total) if floor else [])
    if gate.fail_over is not None and not (query.match or query.requests):
        found_defects += unattributed_defects(before, after, noise if floor else None, max(gate.fail_over, least))
    found = Comparison(before, after, gate, total, changes, speed, found_defects, warnings)
    if gate.fail_over is not None:
        _require_rows(found)
        warnings += (_about_failure if found.failed else _about_pass)(found, noise, gate.fail_over)
    if not _waited_longer(before, after, noise):
        return found
    if asked is None and not found.failed:
        return compare(base, new, query, "elapsed", gate)
    found.warnings.append("The new run waited longer, which CPU time does not show. Try --metric elapsed.")
    return found


def _calls_behind(run: Run, pair: Pair) -> float:
    """Over how many calls a figure spreads one stall. A mean or a median is so much steadier than a single time."""
    is_typical = run.metric.startswith(("mean_", "p50_"))
    return (
        max(1, min(column_sum(pair.base, "calls"), column_sum(pair.new, "calls"), _MOST_STEADYING)) if is_typical else 1
    )


def _by_calls(total: Change, pairs: list[Pair], noise: Noise, percent: float) -> tuple[Change, list[str]]:
    """Judges a total that the hooks' cost has blurred by its calls, which are exact. Returns it, and any defect.

    If the added calls come to more than `percent`, the time must show that they did not cost so much.
    """
    limit, work = max(total.expected * percent / 100, noise.run.declared.noise_floor), noise.work_of_added_calls(pairs)
    if not (total.expected and work > limit and noise.is_mostly_of_hooks(total.pair, total.expected)):
        return total, []
    rise = total.new - total.expected
    if rise > limit:
        return replace(total, failed=True), []
    if rise + noise.hook_allowance(total.pair) <= limit:
        return total, []
    return total, [
        f"The new run's added calls come to {work / total.expected:.0%} more work at the base's time for a call, and "
        f"they are too short for their time to show otherwise. {_FOR_SHORT_CALLS}"
    ]


def _about_pass(comparison: Comparison, noise: Noise, limit: float) -> list[str]:
    """A warning, if the total may have risen by much more than the limit, or did rise by more and was excused."""
    total = comparison.total
    least_expected = total.expected
    if noise.speed and comparison.speed > 1:
        least_expected -= noise.speed.overstated(total.pair.base, noise.cpu)
    if total.noise is None or least_expected <= 0:
        return []
    hidden = 100 * ((total.expected + total.allowance) / least_expected - 1)
    is_excused = (total.judged_percent or 0) > limit and total.is_noise
    is_coarse = hidden > max(limit, _COARSE_PERCENT)
    if not (is_excused or is_coarse):
        return []
    is_of_hooks = noise.is_mostly_of_hooks(total.pair, total.expected)
    remedy = f"The calls are too short to time well. {_FOR_SHORT_CALLS}" if is_of_hooks else _FOR_NOISE
    remedy = _FOR_HEAP_SAMPLES if comparison.new.heap_sample_bytes else remedy
    return [f"These runs cannot show a rise in the total of less than {hidden:.0f}%. {remedy}"]


def _about_failure(comparison: Comparison, noise: Noise, limit: float) -> list[str]:
    """A warning, if all that failed would pass were its long calls' time in C functions."""
    if not (noise.speed and comparison.speed < 1 and comparison.regressed):
        return []
    for change in (comparison.total, *comparison.changes):
        if change.failed:
            error = noise.speed.overstated(change.pair.base, noise.cpu)
            expected = change.expected + error
            if not error or change.new - expected > max(change.allowance, expected * limit / 100):
                return []
    rows = (row for change in (comparison.total, *comparison.changes) if change.failed for row in change.pair.base)
    return sorted({language.speed_doubt for language in map(noise.speed.interpreter_of, rows) if language})


def _require_rows(comparison: Comparison) -> None:
    """Where the base has no events of a kind, those of the new run can still fail."""
    base, new = comparison.base, comparison.new
    if (base.rows and new.rows) or comparison.defects or (comparison.regressed and new.type in SUMMARIES):
        return
    empty = new if base.rows else base
    raise PexError(
        f"{empty.collection.name} has no {empty.report.listing.noun} to judge, so a pass would mean nothing. "
        + (" ".join(empty.report.listing.warnings) or "See what it has with `pex report`.")
    )


def _waited_longer(base: Run, new: Run, noise: Noise) -> bool:
    """Whether a comparison of CPU time misses much. Queueing for a processor does not count."""
    if not (new.declared is CPU and "inline_wait_us" in new.columns):
        return False
    waited = column_sum(new.rows, "inline_wait_us") - noise.queueing * column_sum(new.rows, "inline_cpu_us")
    rise = waited - column_sum(base.rows, "inline_wait_us")
    return rise > max(_WAIT_OF_NOTE * column_sum(base.rows, "inline_elapsed_us"), WAIT.noise_floor)


def _scale(base: Run, new: Run) -> float:
    before, after = base.collection.profile, new.collection.profile
    if before and after and new.declared.is_sampled and before.interval_ns != after.interval_ns:
        return before.interval_ns / after.interval_ns
    return 1


def _total(run: Run, query: Query) -> float:
    """Cumulative figures overlap, so their total is that of the rows' own."""
    if run.declared.is_peak:
        return max((row[run.metric] for row in run.rows), default=0)
    if query.match and "cum_calls" in run.columns:
        return column_sum(run.rows, run.metric)
    if query.match or run.field.total is None:
        return column_sum(run.rows, run.metric.replace("cum_", "" if run.type == "profile" else "inline_"))
    return run.field.total / 1000 if run.field.unit is Unit.NANOSECONDS else run.field.total


def _run_warnings(run: Run) -> list[str]:
    failed = [f"The run {failure}, so its figures may be too low." for failure in failures(run.collection)]
    return failed + run.report.warnings


def _about_speed(base: Run, new: Run, noise: Noise, total: Change) -> list[str]:
    if Time.CPU not in new.declared.time or not platform_of(new.collection).has_processes:
        return []
    if not noise.speed:
        lacking = [side for side, run in (("base", base), ("new", new)) if not run.collection.speed]
        cause = f"was not measured in the {' and the '.join(lacking)} run" if lacking else "is of another architecture"
        return [f"The machine's speed {cause}, so a slower or faster machine counts as slower or faster code."]
    if noise.speed.usual_factor < _NOTABLY_FASTER * noise.speed.factor(base.rows, noise.cpu) and not total.failed:
        return ["The machine was faster in the new run, which can hide a slowdown of native loops. Run it again."]
    return []


def _warnings(base: Run, new: Run, noise: Noise) -> list[str]:
    of_base, of_new = _run_warnings(base), _run_warnings(new)
    found = [f"{'Both' if warning in of_new else 'Base'}: {warning}" for warning in of_base]
    found += [f"New: {warning}" for warning in of_new if warning not in of_base]
    before, after = base.collection, new.collection
    if before.definition != after.definition:
        found.append(f"The definitions differ ({before.definition}, {after.definition}), which can change the rows.")
    if len(before.origins_or_self) != len(after.origins_or_self):
        found.append("They add up different numbers of runs. Merge as many for the base as for the new one.")
    if _scale(base, new) != 1:
        found.append("The intervals differ, so the base's samples are scaled to the new interval.")
    if new.declared.noise_floor and before.machine.processor != after.machine.processor:
        found.append("The runs were on different kinds of processor. Counts compare better than times do.")
    if noise.queueing > _BUSY and Time.WAIT in new.declared.time:
        found.append("The new run seems to have queued for a processor, so waits say little. CPU time is steadier.")
    return found
