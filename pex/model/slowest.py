"""The slowest requests of each name, each with a call tree of its own, in one stack table.

A root is a request. A STATEMENT row has its calls and its LATENCY, and no times, as those are in its callers' rows.
A row's calls are those that were long enough to be timed.
"""

from dataclasses import replace

import numpy as np

from pex.model.columns import NONE, Column
from pex.model.forest import nearest
from pex.model.metrics import BREAKDOWN_METRICS, CALLS, CPU, ELAPSED, STARTS_TASK, WAIT, Label
from pex.model.stacks import StackTable

KEPT = 10
"""How many requests of each name a collection keeps."""

LATENCY = Label("latency")
"""The nanoseconds that a request took by the wall clock, or that the calls of a statement took together."""
STARTED = Label("started")
"""When a request began, in nanoseconds from the start of the collection."""
IS_FIRST = Label("is_first")
"""1 for the first request of its name that ended in its job, which may have had to load code and fill caches."""

METRICS = (CALLS, ELAPSED, CPU, WAIT, *BREAKDOWN_METRICS)
LABELS = (LATENCY, STARTED, IS_FIRST, STARTS_TASK)


def ranked(table: StackTable) -> tuple[Column, Column]:
    """The roots by name, slowest first, and how many of its name are slower than each."""
    roots = np.flatnonzero(table.parent == NONE)
    roots = roots[np.lexsort((-table[LATENCY.name][roots], table.location[roots]))]
    return roots, np.arange(len(roots)) - np.searchsorted(table.location[roots], table.location[roots])


def root_of(table: StackTable) -> Column:
    return nearest(table.parent, table.parent == NONE)


def started_earlier(table: StackTable, ns: int) -> StackTable:
    if STARTED.name not in table.labels:
        return table
    return replace(table, labels={**table.labels, STARTED.name: np.maximum(table[STARTED.name] - ns, 0)})


def only_slowest(table: StackTable, count: int = KEPT) -> StackTable:
    """The table with no more than `count` requests of each name."""
    if not len(table):
        return StackTable()
    roots, rank = ranked(table)
    return table.take(np.flatnonzero(np.isin(root_of(table), roots[rank < count])))
