"""The figures that few paths have: each cause of waiting, await time and garbage collection."""

import numpy as np

from pex.model.columns import Column, Figures
from pex.model.metrics import BREAKDOWN_METRICS, WAIT_CAUSES

PART_NAMES = tuple(metric.name for metric in BREAKDOWN_METRICS)
"""The metrics of a `Breakdown`, in its order."""
_CAUSES = [metric.name for metric in WAIT_CAUSES.values()]


def part_figures(parts: Column, wait_ns: Column, ticks_per_ns: float) -> Figures:
    """From a row of ticks for each node."""
    rows = np.flatnonzero(parts.any(axis=1))
    whole = np.zeros(parts.shape, np.int64, order="F")
    whole[rows] = np.maximum(parts[rows], 0) / ticks_per_ns
    figures = dict(zip(PART_NAMES, whole.T, strict=True))
    return figures | balanced_causes(figures, wait_ns)


def balanced_causes(figures: Figures, wait_ns: Column) -> Figures:
    """The causes, made to add up to the wait exactly. Too much comes off all alike, and what is missing is `other`."""
    rows = np.flatnonzero(wait_ns)
    found, wait = np.stack([figures[name][rows] for name in _CAUSES], axis=1), wait_ns[rows]
    found = (found * np.minimum(1, wait / np.maximum(found.sum(axis=1), 1))[:, None]).astype(np.int64)
    rest = wait - found.sum(axis=1)
    is_rounding = (rest < 4 * len(_CAUSES)) & found.any(axis=1)
    found[np.arange(len(rows)), np.where(is_rounding, found.argmax(axis=1), -1)] += rest
    whole = np.zeros((len(wait_ns), len(_CAUSES)), np.int64, order="F")
    whole[rows] = found
    return dict(zip(_CAUSES, whole.T, strict=True))
