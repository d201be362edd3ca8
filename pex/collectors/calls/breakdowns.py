"""The figures that few paths have: each cause of waiting, await time and garbage collection."""

import numpy as np

from pex.model.columns import Column, Figures
from pex.model.metrics import BREAKDOWN_METRICS, WAIT_CAUSES

PART_NAMES = tuple(metric.name for metric in BREAKDOWN_METRICS)
"""The metrics of a `Breakdown`, in its order."""
_CAUSES = [metric.name for metric in WAIT_CAUSES.values()]


def part_figures(parts: Column, wait_ns: Column, ticks_per_ns: float) -> Figures:
    """From a row of ticks for each node. The causes add up to `wait_ns` exactly."""
    rows = np.flatnonzero(parts.any(axis=1) | (wait_ns > 0))
    found = np.maximum(parts[rows], 0) / ticks_per_ns
    named, wait = found[:, : len(_CAUSES) - 1], wait_ns[rows]
    named *= np.minimum(1, wait / np.maximum(named.sum(axis=1), 1))[:, None]
    whole = np.zeros(parts.shape, np.int64, order="F")
    whole[rows] = found
    causes = whole[rows, : len(_CAUSES)]
    # What has no cause is `other`, but for the few nanoseconds of rounding, which go to the largest.
    causes[:, -1] = 0
    rest = wait - causes.sum(axis=1)
    causes[np.arange(len(rows)), np.where(rest < len(_CAUSES), causes.argmax(axis=1), -1)] += rest
    whole[rows, : len(_CAUSES)] = causes
    return dict(zip(PART_NAMES, whole.T, strict=True))
