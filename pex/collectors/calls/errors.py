"""How far the CPU time of counted calls may be from the truth. `agent/calls/gaps.h` says how that time is found."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.abi.area import GAPS_PER_SAMPLE, WAS_ESTIMATED
from pex.collectors.calls.area import Records
from pex.model.columns import Column, Figures
from pex.model.metrics import CPU_BIAS, CPU_VARIANCE
from pex.process.untrusted import LARGEST_FIGURE

Numbers = NDArray[Any]

_HOOK_ERROR = 0.5
"""The bias, as a share of the hooks' cost that was removed."""
_USUAL_COST_NS, _HIGHEST_COST_NS = 20, 200
"""What the hooks add to a gap. A thread's further overhead is set-up, which is measured and so adds no error."""
_CLOCK_SCATTER_NS = 6
_SHORTEST_RESUMPTION_NS, _LONGEST_UNTIMED_NS = 20, 1000


def node_gaps(nodes: Records, calls_made: Numbers, cpu: Numbers, ticks_per_ns: float) -> tuple[Numbers, Numbers]:
    """Each node's gaps, and their usual length in nanoseconds, which is NaN if all were timed. `cpu` is in ticks.

    A generator's resumptions are not calls, so only the time tells how many gaps they make.
    """
    is_untimed = (nodes["readings_due"] == 0) | (nodes["readings_due"] & WAS_ESTIMATED > 0)
    length = nodes["mean_gap"] / ticks_per_ns
    by_time = is_untimed * cpu / ticks_per_ns / np.maximum(length, _SHORTEST_RESUMPTION_NS)
    return np.maximum(nodes["calls"] + 1.0 * calls_made, by_time), np.where(is_untimed, length, np.nan)


def summed_gaps(figures: Figures) -> tuple[Numbers, Numbers]:
    """As `node_gaps`, for rows that add up nodes which are gone: folds, and evicted tallies."""
    gaps = figures["calls"] + 1.0 * figures["calls_made"]
    length = figures["cpu"] / np.maximum(gaps, 1)
    return gaps, np.where(length < _LONGEST_UNTIMED_NS, length, np.nan)


def inline_errors(gaps: Numbers, length: Numbers, cost_ns: Numbers | float = _USUAL_COST_NS) -> Figures:
    """`cost_ns` is the overhead for each gap. A sample's error counts for all the gaps that the sample stands for."""
    variance = np.nan_to_num(gaps * GAPS_PER_SAMPLE * ((length / 2) ** 2 + _CLOCK_SCATTER_NS**2)) / 1e6
    bias = gaps * np.minimum(cost_ns, _HIGHEST_COST_NS) * _HOOK_ERROR
    return {CPU_BIAS.name: _whole(bias), CPU_VARIANCE.name: _whole(variance)}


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
