"""What the base's work would have taken on the machine as it was during the new run, by the speeds that they store."""

from dataclasses import dataclass
from math import hypot, log

from pex.analysis.compare.runs import column_sum
from pex.analysis.jobs.balance import cpu_ns
from pex.analysis.listing.rows import Row
from pex.analysis.samples.quality import sampled_cpu_ns
from pex.model.collection import Collection
from pex.runtimes.language import Language
from pex.runtimes.languages import language_of, language_of_job

_EXPONENT = 1.1
"""An interpreter's time goes with the fixed work's to about this power, and so does that of code that makes many calls.
A native loop may not slow at all, as when each step waits for the one before."""
_EXPONENT_ERROR = 0.09
"""Its standard deviation between programs and runs. The further the speeds are apart, the more that matters."""
_EXPONENT_OF_C_FUNCTIONS = 0.4
"""The exponent for zlib. Time in such a function is in the row of its interpreted caller, and looks like a loop's."""
_LONGEST_SHORT_CALL_US = 10
_SCATTER_IF_UNMEASURED = 0.1


@dataclass(frozen=True)
class SpeedChange:
    ratio: float
    """How much longer the fixed work took in the new run."""
    spread: float
    """How far the speed strayed from its mean during the runs, as a standard deviation of the ratio."""
    standard_error: float
    """The ratio's standard error, from the CPU time for which there are no readings."""
    interpreted: Language | None
    """The interpreted language of the base's jobs, if any. A row with no code is taken to be in it."""

    @classmethod
    def between(cls, base: Collection, new: Collection) -> "SpeedChange | None":
        if not (base.speed and new.speed) or base.machine.architecture != new.machine.architecture:
            return None
        unmeasured = (max(0, 1 - each.speed.cpu_ns / (cpu_ns(each.jobs) or 1)) for each in (base, new) if each.speed)
        return cls(
            new.speed.work_ps / base.speed.work_ps,
            hypot(base.speed.spread, new.speed.spread),
            _SCATTER_IF_UNMEASURED * hypot(*unmeasured),
            next((each for each in map(language_of_job, base.jobs) if each.is_interpreted), None),
        )

    @property
    def usual_factor(self) -> float:
        return float(self.ratio**_EXPONENT)

    @property
    def factor_error(self) -> float:
        """The standard deviation of `usual_factor`, as a share of it."""
        return hypot(self.standard_error, _EXPONENT_ERROR * log(self.ratio))

    def factor(self, rows: list[Row], cpu: str) -> float:
        """The factor by which the machine's speed changes these rows' CPU time. Uncertainty favours the new run."""
        if self.ratio >= 1:
            return self.usual_factor
        following = [row for row in rows if self.interpreter_of(row) or _has_short_calls(row, cpu)]
        share = column_sum(following, cpu) / (column_sum(rows, cpu) or 1)
        return share * self.usual_factor + 1 - share

    def overstated(self, rows: list[Row], cpu: str) -> float:
        """By how much CPU time `factor` may overstate the machine's effect, as long calls need not follow its speed."""
        long = [row for row in rows if cpu.endswith("_us") and not _has_short_calls(row, cpu)]
        interpreted = column_sum([row for row in long if self.interpreter_of(row)], cpu)
        of_interpreted = interpreted * abs(self.usual_factor - float(self.ratio**_EXPONENT_OF_C_FUNCTIONS))
        return of_interpreted + (column_sum(long, cpu) - interpreted) * max(0, self.usual_factor - 1)

    def interpreter_of(self, row: Row) -> Language | None:
        """The row's language, if the row is interpreted."""
        if not row.get("kind"):
            return self.interpreted
        language = language_of(row["kind"])
        return language if language.is_interpreted and row["kind"] == language.kinds[0].name.lower() else None


def _has_short_calls(row: Row, cpu: str) -> bool:
    calls = (row.get("calls") or 0) + (row.get("calls_made") or 0)
    return cpu.endswith("_us") and (row.get(cpu) or 0) < _LONGEST_SHORT_CALL_US * calls


def sampled_share(collection: Collection) -> float | None:
    """The share of the CPU time that the samples stand for. A sampler with no processor of its own misses some."""
    if not (profile := collection.profile):
        return None
    whole_ns = sampled_cpu_ns(collection, profile)
    return int(profile.stacks["samples"].sum()) * profile.interval_ns / whole_ns if whole_ns else None
