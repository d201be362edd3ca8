"""Where estimates of CPU time are negative: moving those deficits to other rows, so that the sums stay true."""

import numpy as np

from pex.model.columns import Column, Figures, group_ids, sum_by
from pex.model.forest import rows_by_depth
from pex.model.stacks import StackTable


def clamp_cpu(figures: Figures) -> None:
    figures["cpu"] = np.maximum(figures["cpu"], 0)
    figures["gc"] = np.minimum(figures["gc"], figures["cpu"]) if figures["gc"].any() else figures["gc"]
    figures["elapsed"] = figures["cpu"] + figures["wait"]


def spread_over_threads(figures: Figures, threads: Column) -> None:
    """For rows with no known callers: what was removed in excess comes off their thread's other rows, in proportion."""
    figures["cpu"] = _offset(figures["cpu"], threads)
    clamp_cpu(figures)


def pool_by_procedure(tree: StackTable, rows: Column) -> None:
    """For paths with few samples. A sample stands for many gaps, so only a procedure's sum is near the truth."""
    cpu = tree.metrics["cpu"]
    if (cpu[rows] < 0).any():
        cpu[rows] = _offset(cpu[rows], group_ids(tree.thread[rows], tree.location[rows])[0])


def pass_up(tree: StackTable, depth: Column) -> None:
    """Where more cost was removed from a tiny procedure than it took, its caller kept too much."""
    cpu = tree.metrics["cpu"]
    for rows in reversed(list(rows_by_depth(tree.parent, depth))[1:]):
        short = rows[cpu[rows] < 0]
        np.add.at(cpu, tree.parent[short], cpu[short])
        cpu[short] = 0


def _offset(cpu: Column, groups: Column) -> Column:
    """Sets each group's positive and negative times off against each other. Those of its sum's sign share that sum."""
    count = int(groups.max(initial=-1)) + 1
    totals = sum_by(groups, cpu, count)
    kept = np.where((cpu < 0) == (totals < 0)[groups], cpu, 0)
    share = np.abs(totals) / np.maximum(np.abs(sum_by(groups, kept, count)), 1)
    return np.asarray(np.rint(kept * share[groups]), np.int64)
