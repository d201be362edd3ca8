"""Chooses the tables on tasks that come before the default report's own."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.listing import Report
from pex.analysis.naming.own_code import origins
from pex.analysis.query.query import Query
from pex.analysis.samples.times import as_call_tree
from pex.analysis.stacks.requests import request_symbols
from pex.analysis.stacks.totals import grand_totals
from pex.analysis.tasks.awaits import await_list, await_tree
from pex.analysis.tasks.blocking import blocking_listing
from pex.analysis.tasks.frames import TaskFrames
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.forest import nearest
from pex.model.metrics import AWAIT, AWAIT_SAMPLES
from pex.runtimes.language import Origin

_AWAIT_LINES, _BLOCKING_LINES = 14, 5
_NOTABLE = 0.01
"""The share of the collection's time for which the program's tasks must have awaited."""


def sampled_task_tables(collection: Collection, query: Query) -> list[Report]:
    has_awaits = collection.profile and np.any(collection.profile.stacks.metrics.get(AWAIT_SAMPLES.name, 0))
    return task_tables(_with_awaits_of_requests(as_call_tree(collection)), query) if has_awaits else []


def _with_awaits_of_requests(calls: Collection) -> Collection:
    """If requests awaited, the server's own tasks are left out. They idle for the whole run."""
    tree = calls.tree
    awaited = tree[AWAIT.name] * (nearest(tree.parent, request_symbols(calls.symbols)[tree.location]) != NONE)
    return replace(calls, tree=replace(tree, metrics=tree.metrics | {AWAIT.name: awaited})) if awaited.any() else calls


def task_tables(collection: Collection, query: Query) -> list[Report]:
    if not grand_totals(collection).get(AWAIT.name):
        return []
    frames = _frames(collection)
    awaits = await_tree(collection, frames) if frames else await_list(collection)
    tables = []
    if awaits.fields[awaits.default_sort].values.max(initial=0) >= _NOTABLE * collection.elapsed_ns > 0:
        tables.append(arrange(collection, awaits, Query(screen=_AWAIT_LINES if frames else _AWAIT_LINES // 2)))
    return tables + blocking_tables(collection, query, frames)


def blocking_tables(collection: Collection, query: Query, frames: TaskFrames | None = None) -> list[Report]:
    if not (origins(collection) == Origin.SCHEDULER).any() or not (frames := frames or _frames(collection)):
        return []
    found = blocking_listing(collection, frames)
    return [arrange(collection, found, replace(query, top=_BLOCKING_LINES, unfolded=True))] if len(found) else []


def _frames(collection: Collection) -> TaskFrames | None:
    """None if most of the await time has no call paths."""
    has_paths = 2 * collection.procedures[AWAIT.name].sum() < grand_totals(collection).get(AWAIT.name, 0)
    return TaskFrames.of(collection) if has_paths else None
