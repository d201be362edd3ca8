"""Adds up counted calls."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pex.analysis.merge.parts import Part, shared_metrics
from pex.analysis.query.query import Query
from pex.analysis.stacks.calls import select_calls
from pex.analysis.stacks.totals import measured
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.latencies import Latencies
from pex.model.metrics import CALL_COUNTS, ERROR_METRICS, OPTIONAL_METRICS, PROCEDURE_METRICS
from pex.model.slowest import STARTED, only_slowest
from pex.model.stacks import StackTable, joined_stacks


def merged_calls(parts: Sequence[Part], labels: Sequence[str]) -> tuple[bool, StackTable, StackTable, list[str]]:
    """Whether paths are kept, the calls, and warnings of what was left out because only some collections have it."""
    collections = [part.collection for part in parts]
    counted = [(label, each) for label, each in zip(labels, collections, strict=True) if each.has_calls]
    found = [(label, measured(each)) for label, each in counted]
    metrics, warnings = shared_metrics("procedures'", (*PROCEDURE_METRICS, *OPTIONAL_METRICS), found)
    metrics += [metric.name for metric in CALL_COUNTS + ERROR_METRICS]
    if 0 < len(lacking := [label for label, each in counted if not measured(each, ERROR_METRICS)]) < len(counted):
        warnings.append(f"The margins of times are left out, because {lacking[0]} has none.")
    flat = [label for label, each in counted if not each.hierarchical]
    if flat and len(flat) < len(counted):
        warnings.append(f"Call paths are left out, because {flat[0]} is a flat collection.")

    trees = [StackTable() if flat else each.tree for each in collections]
    tables = [_flattened(each) if flat and len(each.tree) else each.procedures for each in collections]
    tree, table = (
        joined_stacks(
            _bounded(each, to.collection).only(metrics).renumbered(to.symbol, to.thread)
            for to, each in zip(parts, group, strict=True)
        )
        for group in (trees, tables)
    )
    hierarchical = not flat and any(each.hierarchical for each in collections)
    return hierarchical, tree, table, warnings


def merged_slowest(parts: Sequence[Part]) -> StackTable:
    tables = []
    for part in parts:
        table = part.collection.slowest.renumbered(part.symbol, part.thread)
        started = table[STARTED.name] + part.offset_ns * (table.parent == NONE)
        tables.append(replace(table, labels=table.labels | {STARTED.name: started}))
    return only_slowest(joined_stacks(tables))


def _flattened(collection: Collection) -> StackTable:
    """What a flat definition would have collected."""
    calls, count = select_calls(collection, Query(type="requests")), len(collection.symbols)
    keys = (
        np.where(calls.selected[table.location], (table.thread - NONE) * count + table.location, NONE)
        for table in calls.tables
    )
    totals = calls.add_up(*keys)
    thread, symbol = np.divmod(totals.key, count)
    roots = np.full(len(symbol), NONE)
    return StackTable(symbol, thread + NONE, roots, totals.own, {}, totals.cumulative, totals.latencies)


def _bounded(table: StackTable, collection: Collection) -> StackTable:
    """Beside calls that were timed, those of a collection that timed none must not pass for short ones."""
    if not collection.trace and (len(collection.tree.latencies) or len(collection.procedures.latencies)):
        return table
    return replace(table, latencies=Latencies.joined([table.latencies, Latencies.bounds(np.arange(len(table)))]))
