"""Tells live bytes that keep growing from a cache that has filled, a sawtooth and noise.

Only the *floor* of a series counts: at each point, the least that it holds from then on. That memory was never
given back. A series keeps growing if its floor has risen several times, is still rising at about its earlier rate, and
has gained far more than the series ever falls.
"""

import numpy as np
from numpy.typing import NDArray

from pex.model.columns import Column

FEWEST_POINTS = 8
_FEWEST_RISES = 4
_GAIN_OVER_FALL = 2
_LEAST_RECENT_RATE = 0.5
"""The rate in the last quarter, as a share of that in the last half, below which a series is levelling off."""
_STILL_SHARE = 0.9
_SPARKS = "▁▂▃▄▅▆▇█"
_SPARK_WIDTH = 12


def growth_rates(time_ns: Column, live: Column) -> NDArray[np.float64]:
    """For each row of a matrix of live bytes by points: its bytes per second in the last half of the time, or 0."""
    if len(time_ns) < FEWEST_POINTS:
        return np.zeros(len(live))
    time, rows = (time_ns - time_ns[0]) / 1e9, np.arange(len(live))
    end = time[-1]
    quarter, half, recent = np.searchsorted(time, end * np.array([0.25, 0.5, 0.75]), side="right") - 1
    floor = np.minimum.accumulate(live[:, ::-1], axis=1)[:, ::-1]
    rises = np.diff(floor, axis=1) > 0
    last_rise = np.maximum.accumulate(rises * time[1:], axis=1)
    pause = (np.diff(last_rise, axis=1) * (last_rise[:, :-1] > 0)).max(axis=1)
    first = rises.argmax(axis=1)
    start = np.maximum(first, half)
    gain = floor[:, -1] - floor[rows, start]
    rate = gain / (end - time[start])
    # What grows in steps, as an array that doubles does, is judged over a time that holds a step.
    since = np.clip(np.searchsorted(time, end - 2 * pause, side="right") - 1, start, np.maximum(start, recent))
    recent_rate = (floor[:, -1] - floor[rows, since]) / (end - time[since])
    fall = (np.maximum.accumulate(live[:, quarter:], axis=1) - live[:, quarter:]).max(axis=1)
    keeps_growing = (
        (rises.sum(axis=1) >= _FEWEST_RISES)
        & (first <= recent)
        & (end - last_rise[:, -1] <= np.maximum(2 * pause, end / 8))
        & (recent_rate >= _LEAST_RECENT_RATE * rate)
        & (gain > _GAIN_OVER_FALL * fall)
    )
    return np.where(keeps_growing, rate, 0.0)


def before_teardown(time_ns: Column, total: Column) -> int:
    """How many of an ended job's points come before its last fall, in which it frees what it has in order to exit."""
    count, earliest = len(total), np.searchsorted(time_ns, (time_ns[0] + 3 * time_ns[-1]) // 4, side="right") - 1
    return count - int(total[earliest:][::-1].argmax())


def before_idling(changes: Column, most: float) -> int:
    """How many of a job's points come before a last stretch in which its heap all but stood still, as a server's does
    once the load has ended. `changes` counts the stacks that changed at each. The stretch is at `most` this share."""
    is_still = changes[::-1] == 0
    fits = is_still & (np.cumsum(is_still) >= _STILL_SHARE * np.arange(1, len(changes) + 1))
    length = int(np.flatnonzero(fits).max(initial=-1)) + 1
    return len(changes) - (length if length <= most * len(changes) else 0)


def sparkline(time_ns: Column, live: Column) -> str:
    """The series at even steps of time, from 0 to its highest."""
    steps = np.searchsorted(time_ns, np.linspace(time_ns[0], time_ns[-1], _SPARK_WIDTH), side="right") - 1
    heights = np.round(live[steps].clip(0) * ((len(_SPARKS) - 1) / max(1, live[steps].max()))).astype(np.int64)
    return "".join(_SPARKS[height] for height in heights)
