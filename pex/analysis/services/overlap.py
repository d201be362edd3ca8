"""A request that runs in several threads or tasks has some of its time in each. This counts that time once."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pex.analysis.listing.rows import Field
from pex.analysis.naming.own_code import origins, symbols_where
from pex.analysis.stacks.requests import request_symbols
from pex.analysis.tasks.frames import task_starts
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask, sum_by
from pex.model.forest import nearest
from pex.model.metrics import AWAIT, CPU, ELAPSED, WAIT, WAIT_CAUSES
from pex.model.slowest import root_of
from pex.model.stacks import StackTable
from pex.runtimes.language import Origin
from pex.runtimes.languages import language_of

_LOOP_CAUSES = ("network", "pipe", "sleep")
"""The causes of an event loop's wait for its next event."""


def counted_once(collection: Collection, tree: StackTable) -> StackTable:
    """Without the waits of a request's threads for each other. The wait of its own event loop becomes await time."""
    if not all(each.name in tree.metrics for each in WAIT_CAUSES.values()) or not tree["calls"].any():
        return tree  # Samples count no calls, and so cannot tell a pool's thread.
    frame = nearest(tree.parent, request_symbols(collection.symbols)[tree.location])
    is_pooled = np.append(tree["calls"] == 0, False)[frame]  # A worker's frame of the request has no calls.
    return _once(collection, tree, np.append(tree.location, NONE)[frame], is_pooled, task_starts(tree))


def slowest_counted_once(collection: Collection) -> StackTable:
    """The same for the slowest requests, where a worker's frames start a task just below the request. Each row keeps
    its time, so a wait for a worker becomes await time."""
    table = collection.slowest
    if not len(table):
        return table
    root = root_of(table)
    starts_work = task_starts(table) & (table.parent == root)
    is_pooled = nearest(table.parent, starts_work) != NONE
    once = _once(collection, table, root, is_pooled, task_starts(table) & ~starts_work)
    awaited = table[AWAIT.name] + table[ELAPSED.name] - once[ELAPSED.name]
    return replace(once, metrics=once.metrics | {AWAIT.name: awaited})


def _once(collection: Collection, tree: StackTable, name: Column, is_pooled: Mask, starts: Mask) -> StackTable:
    """`name` numbers the request of each row, or is NONE."""
    symbols, metrics = collection.symbols, dict(tree.metrics)
    is_request = request_symbols(symbols)[tree.location]

    def below(wanted: Mask) -> Mask:
        """The rows of requests that are below a wanted symbol, in the same task."""
        rows = wanted[tree.location]
        return np.asarray(np.append(rows, False)[nearest(tree.parent, rows | is_request | starts)] & (name != NONE))

    def of_name(values: Column) -> Column:
        return np.take(sum_by(name, values, max(len(symbols), len(tree)) + 1), name)

    def remove(cause: str, amount: Column) -> None:
        for metric in (WAIT_CAUSES[cause], WAIT, ELAPSED):
            metrics[metric.name] = metrics[metric.name] - amount

    waiting = symbols_where(symbols, lambda each: language_of(each.kind).waits_for_worker(each))
    for_workers = tree[WAIT_CAUSES["lock"].name] * (below(waiting) & ~is_pooled)
    share = np.minimum(of_name(tree[ELAPSED.name] * is_pooled) / np.maximum(of_name(for_workers), 1), 1)
    remove("lock", (for_workers * share).astype(np.int64))
    if AWAIT.name in metrics:
        # A pool's greenlet is suspended while the request itself is.
        in_task = np.append(~is_request, False)[nearest(tree.parent, is_request | starts)]
        metrics[AWAIT.name] = tree[AWAIT.name] * (in_task | ~is_pooled)
        in_loop = below(origins(collection) == Origin.SCHEDULER) & ~in_task & (of_name(tree[AWAIT.name] * in_task) > 0)
        for cause in _LOOP_CAUSES:
            remove(cause, idle := tree[WAIT_CAUSES[cause].name] * in_loop)
            metrics[AWAIT.name] = metrics[AWAIT.name] + idle
    return replace(tree, metrics=metrics)


def main_cause(sums: Mapping[str, Column], rows: int) -> Field:
    """Where most time went, from sums by metric. A request that awaits a pool has its time twice, and the pool's says
    more."""
    parts = {name: sums[m.name] for name, m in {"cpu": CPU, **WAIT_CAUSES}.items() if m.name in sums}
    if not parts:
        return Field.of([None] * rows)
    if AWAIT.name in sums:
        parts["await"] = sums[AWAIT.name] - sum(parts.values())
    figures = np.stack(list(parts.values()))
    return Field(figures.argmax(axis=0), known=figures.max(axis=0) > 0, lookup=list(parts))
