"""Adds up counted calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pex.analysis.merge.parts import Part, joined, joined_rows
from pex.analysis.stacks.totals import add_up, measured
from pex.model.calls import Calls, CallTree, ProcedureTable
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.metrics import OPTIONAL_METRICS, PROCEDURE_METRICS


def merged_calls(parts: Sequence[Part], labels: Sequence[str]) -> tuple[bool, CallTree, ProcedureTable, list[str]]:
    """Whether paths are kept, the calls, and warnings of what was left out because only some collections have it."""
    collections = [part.collection for part in parts]
    counted = [(label, each) for label, each in zip(labels, collections, strict=True) if each.has_calls]
    warnings, metrics = [], []
    for metric in (*PROCEDURE_METRICS, *OPTIONAL_METRICS):
        lacking = [label for label, each in counted if metric.name not in measured(each)]
        if counted and not lacking:
            metrics.append(metric.name)
        elif len(lacking) < len(counted):
            warnings.append(f"The procedures' {metric.column} is left out, because {lacking[0]} did not measure it.")
    flat = [label for label, each in counted if not each.hierarchical]
    if flat and len(flat) < len(counted):
        warnings.append(f"Call paths are left out, because {flat[0]} is a flat collection.")

    trees = [CallTree() if flat else each.tree for each in collections]
    tables = [_flattened(each) if flat and len(each.tree) else each.procedures for each in collections]
    tree = CallTree(parent=joined_rows([each.parent for each in trees]), **_joined(parts, trees, metrics))
    cumulative = {name: joined(each.cumulative[name] for each in tables if len(each)) for name in metrics}
    table = ProcedureTable(cumulative=cumulative, **_joined(parts, tables, metrics))
    hierarchical = not flat and any(each.hierarchical for each in collections)
    return hierarchical, tree if len(tree) else CallTree(), table if len(table) else ProcedureTable(), warnings


def _joined(parts: Sequence[Part], tables: Sequence[Calls], metrics: Sequence[str]) -> dict[str, Any]:
    pairs = list(zip(parts, tables, strict=True))
    return {
        "symbol": joined(part.symbol[table.symbol] for part, table in pairs),
        "thread": joined(part.thread[table.thread] for part, table in pairs),
        "calls": joined(table.calls for table in tables),
        "calls_made": joined(table.calls_made for table in tables),
        "unfinished": joined(table.unfinished for table in tables),
        "inline": {name: joined(table.inline[name] for table in tables if len(table)) for name in metrics},
    }


def _flattened(collection: Collection) -> ProcedureTable:
    """What a flat definition would have collected."""
    count = len(collection.symbols)
    keys = ((part.thread - NONE) * count + part.symbol for part in (collection.tree, collection.procedures))
    sums = add_up(collection, *keys)
    thread, symbol = np.divmod(sums.key, count)
    return ProcedureTable(
        symbol, thread + NONE, sums.calls, sums.calls_made, sums.unfinished, sums.inline, sums.cumulative
    )
