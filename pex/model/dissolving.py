"""Taking frames out of a stack table, as if they had never been on a stack."""

from dataclasses import replace

import numpy as np

from pex.model.columns import NONE, Mask, sum_by
from pex.model.forest import along_paths, nearest, nearest_above, parents_within
from pex.model.metrics import CALL_COUNTS, CALLS, CALLS_MADE, STARTS_TASK, declared
from pex.model.stacks import StackTable


def dissolved(table: StackTable, unwanted: Mask) -> StackTable:
    """The figures of each unwanted row go to its caller, if it has one, and its callees become the caller's."""
    if not unwanted.any():
        return table
    kept, heir = np.flatnonzero(~unwanted), np.where(unwanted, nearest(table.parent, ~unwanted), NONE)
    labels, leaves_task = dict(table.labels), np.zeros(len(table), bool)
    if STARTS_TASK.name in labels:
        within_run = np.where(np.append(unwanted, False)[table.parent], table.parent, NONE)
        leaves_task = along_paths(within_run, labels[STARTS_TASK.name]) > 0
        labels[STARTS_TASK.name] = leaves_task.astype(np.int64)
    staying = {metric.name for metric in declared() if metric.stays_in_task}
    metrics = dict(table.metrics)
    for name in metrics.keys() - {metric.name for metric in CALL_COUNTS}:
        if metrics[name][unwanted].any():
            target = np.where(leaves_task, NONE, heir) if name in staying else heir
            metrics[name] = metrics[name] + sum_by(target, metrics[name], len(table) + 1)[:-1]
    if CALLS_MADE.name in metrics:
        gained = sum_by(heir, table[CALLS_MADE.name] - table[CALLS.name], len(table) + 1)[:-1]
        metrics[CALLS_MADE.name] = np.maximum(table[CALLS_MADE.name] + gained, 0)
    rest = replace(table, metrics=metrics, labels=labels).take(kept)
    return replace(rest, parent=parents_within(nearest_above(table.parent, ~unwanted), kept))
