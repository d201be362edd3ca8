"""Chooses the tables on tasks that come before the default report's own."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.listing import Report
from pex.analysis.query.query import Query
from pex.analysis.samples.times import as_call_tree
from pex.analysis.stacks.totals import grand_totals
from pex.analysis.tasks.awaits import await_list, await_tree
from pex.analysis.tasks.blocking import blocking_listing
from pex.analysis.tasks.frames import TaskFrames, origins
from pex.model.collection import Collection
from pex.model.metrics import AWAIT, AWAIT_SAMPLES
from pex.runtimes.language import Origin

_AWAIT_LINES, _BLOCKING_LINES = 14, 5
_NOTABLE = 0.01
"""The share of the collection's time for which the program's tasks must have awaited."""


def sampled_task_tables(collection: Collection, query: Query) -> list[Report]:
    has_awaits = collection.profile and np.any(collection.profile.stacks.metrics.get(AWAIT_SAMPLES.name, 0))
    return task_tables(as_call_tree(collection), query) if has_awaits else []


def task_tables(collection: Collection, query: Query) -> list[Report]:
    if not (total := grand_totals(collection).get(AWAIT.name)):
        return []
    frames = TaskFrames.of(collection) if 2 * collection.procedures[AWAIT.name].sum() < total else None
    awaits = await_tree(collection, frames) if frames else await_list(collection)
    tables = []
    if awaits.fields[awaits.default_sort].values.max(initial=0) >= _NOTABLE * collection.elapsed_ns > 0:
        tables.append(arrange(collection, awaits, Query(screen=_AWAIT_LINES if frames else _AWAIT_LINES // 2)))
    has_loop = (origins(collection) == Origin.SCHEDULER).any()
    if frames and has_loop and len(found := blocking_listing(collection, frames)):
        tables.append(arrange(collection, found, replace(query, top=_BLOCKING_LINES, unfolded=True)))
    return tables
