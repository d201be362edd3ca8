"""How far the CPU time of counted calls may be from the truth. `agent/calls/time/gaps.h` says how that time is found.

The constants are fitted to the benchmarks `python/truth`, `native/truth` and `real/cpu`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pex.abi.area import GAPS_PER_SAMPLE, WAS_ESTIMATED
from pex.collectors.calls.area import Records
from pex.model.columns import Column, Figures
from pex.model.metrics import CPU_BIAS, CPU_VARIANCE
from pex.process.untrusted import LARGEST_FIGURE

Numbers = NDArray[Any]

_LEAST_BIAS_NS, _BIAS_IN_COST = 3, 0.12
"""The bias of any gap: a fixed part, and a share of the hooks' cost."""
_COLD_NATIVE, _COLD_MANAGED = 1.4, 0.3
"""Hooks that go round many nodes miss the caches, and slow the program's own code too, by this share of their cost."""
_WARM_NODES, _COLD_NODES = 50, 150
"""That bias grows from none to all of it as a thread's nodes in use go from the first number to the second."""
_PROFILED_BIAS_NS, _PROFILED_BIAS_IN_TIME, _PROFILED_PART_NS = 1, 0.35, 250
"""In place of those, where a profile has measured the overhead: a fixed part, and a share of a gap's short part."""
_USUAL_COST_NS, _HIGHEST_COST_NS = 20, 60
"""What the hooks add to a gap. A thread's further overhead is set-up, which is measured and so adds no error."""
_CLOCK_SCATTER_NS = 6
_FEW_SAMPLES = 16
_SHORTEST_RESUMPTION_NS, _LONGEST_UNTIMED_NS = 20, 1000


class Gaps(NamedTuple):
    """The gaps of some rows. Times are in nanoseconds."""

    number: Numbers
    cpu: Numbers
    length: Numbers
    """The usual length of a gap that was not timed, or NaN if all were."""

    @classmethod
    def of_nodes(cls, nodes: Records, calls_made: Numbers, cpu_ticks: Numbers, ticks_per_ns: float) -> "Gaps":
        """A generator's resumptions are not calls, so only the time tells how many gaps they make."""
        is_untimed = (nodes["readings_due"] == 0) | (nodes["readings_due"] & WAS_ESTIMATED > 0)
        cpu, length = cpu_ticks / ticks_per_ns, nodes["mean_gap"] / ticks_per_ns
        by_time = is_untimed * cpu / np.maximum(length, _SHORTEST_RESUMPTION_NS)
        return cls(np.maximum(nodes["calls"] + 1.0 * calls_made, by_time), cpu, np.where(is_untimed, length, np.nan))

    @classmethod
    def of_sums(cls, figures: Figures) -> "Gaps":
        """For rows that add up many nodes: folds, and evicted tallies."""
        number = figures["calls"] + 1.0 * figures["calls_made"]
        length = figures["cpu"] / np.maximum(number, 1)
        return cls(number, figures["cpu"], np.where(length < _LONGEST_UNTIMED_NS, length, np.nan))

    def have_few_samples(self) -> Numbers:
        return ~np.isnan(self.length) & (self.number < _FEW_SAMPLES * GAPS_PER_SAMPLE)

    def errors(
        self,
        cost_ns: Numbers | float = _USUAL_COST_NS,
        cold_share: Numbers | float = _COLD_MANAGED,
        was_profiled: Numbers | bool = False,
    ) -> Figures:
        """The arguments are from `hook_costs`. A sample's error counts for all the gaps that it stands for."""
        cost = self.number * np.minimum(cost_ns, _HIGHEST_COST_NS)
        cold = np.minimum(cost * cold_share, np.maximum(self.cpu, 0))  # It only ever adds to the time.
        bias = self.number * _LEAST_BIAS_NS + cost * _BIAS_IN_COST + cold
        if np.any(was_profiled):
            short_parts = np.clip(self.cpu, 0, self.number * _PROFILED_PART_NS)
            bias = np.where(was_profiled, self.number * _PROFILED_BIAS_NS + short_parts * _PROFILED_BIAS_IN_TIME, bias)
        variance = self.number * GAPS_PER_SAMPLE * ((self.length / 2) ** 2 + _CLOCK_SCATTER_NS**2)
        return {CPU_BIAS.name: _whole(bias), CPU_VARIANCE.name: _whole(np.nan_to_num(variance) / 1e6)}


def hook_costs(
    overhead_ns: Numbers, is_native: Numbers, was_profiled: Numbers, threads: Column, gaps: Numbers
) -> tuple[Numbers, Numbers, Numbers]:
    """For each thread, and at the end for NONE: the arguments of `Gaps.errors`.

    `threads` and `gaps` have an entry for each node. The nodes in use are the perplexity of their shares of the gaps.
    """
    count = len(overhead_ns) + 1
    total, weighted = (np.bincount(threads % count, each, count) for each in (gaps, gaps * np.log(np.maximum(gaps, 1))))
    total = np.maximum(total, 1)
    coldness = np.interp(total / np.exp(weighted / total), (_WARM_NODES, _COLD_NODES), (0, 1))
    cold_share = coldness * np.where(np.append(is_native, False), _COLD_NATIVE, _COLD_MANAGED)
    return np.append(np.maximum(overhead_ns, 0), 0) / total, cold_share, np.append(was_profiled, False)


def cumulative_errors(inline: Figures, cumulative_cpu: Column, threads: Column) -> Figures:
    """A tally's callees are unknown. They get their thread's error, by their share of its time or of its gaps."""

    def of_thread(column: Numbers) -> Numbers:
        return np.bincount(threads, column)[threads]

    by_time = (cumulative_cpu - inline["cpu"]) / np.maximum(of_thread(inline["cpu"]), 1)
    by_gaps = inline["calls_made"] / np.maximum(of_thread(inline["calls"] + inline["calls_made"]), 1)
    share = np.maximum(by_time, by_gaps)
    errors = {metric.name: inline[metric.name] for metric in (CPU_BIAS, CPU_VARIANCE)}
    return {name: _whole(np.minimum(own + share * of_thread(own), of_thread(own))) for name, own in errors.items()}


def _whole(numbers: Numbers) -> Column:
    return np.asarray(np.clip(np.rint(numbers), 0, LARGEST_FIGURE), np.int64)
