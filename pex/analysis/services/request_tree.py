"""Where requests spent their time: the program's own functions, and the library calls that they made."""

import numpy as np

from pex.analysis.listing.code import Codes
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field
from pex.analysis.naming.own_code import application_symbols, in_imports
from pex.analysis.query.query import Query
from pex.analysis.services.overlap import counted_once, main_cause
from pex.analysis.stacks.requests import request_symbols
from pex.analysis.tasks.frames import task_starts
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, distinct, sum_by
from pex.model.forest import Walk, nearest_above, of_parent, parents_within, path_ids
from pex.model.metrics import AWAIT, CPU, ELAPSED, WAIT_CAUSES, Unit

_SHOWN = [
    TableColumn("cum_time_us", "total"),
    TableColumn("inline_time_us", "self", Priority.MEDIUM),
    TableColumn("cum_cpu_us", "CPU", Priority.HIGH),
    TableColumn("cum_await_us", "await", Priority.HIGH, hide_if_empty=True),
    TableColumn("cause", "mostly", Priority.HIGH),
    TableColumn("calls", "calls"),
]


def request_tree(collection: Collection) -> Listing:
    """For a collection of requests alone. A row's total has its awaits, and not the tasks that it started."""
    tree, codes = collection.tree, Codes.of(collection, Query(unfolded=True))
    is_request, once = request_symbols(collection.symbols)[tree.location], counted_once(collection, tree)
    whole, in_task = Walk.of(tree.parent), Walk.of(np.where(task_starts(tree), NONE, tree.parent))
    is_own = application_symbols(collection, tree.location[~is_request])[tree.location]
    is_own &= ~is_request & ~in_imports(collection, tree.parent)
    ends_path = of_parent(tree.parent, is_own) & (whole.subtree_sums(is_own.astype(np.int64)) == 0)
    is_kept = is_request | is_own | ends_path
    rows = np.flatnonzero(is_kept)
    code = codes.of_symbol[tree.location[rows]]
    node, first, parent = path_ids(parents_within(nearest_above(tree.parent, is_kept), rows), distinct(code)[1])

    def sums(column: Column) -> Column:
        return sum_by(node, column[rows], len(first))

    def added_up(column: Column) -> Field:
        return Field(column, Unit.NANOSECONDS, total=int(column[parent == NONE].sum()))

    is_pooled = is_request & (tree["calls"] == 0)
    time = sums(in_task.subtree_sums(tree[ELAPSED.name] + tree[AWAIT.name]) * ~is_pooled)
    parts = {m.name: sums(whole.subtree_sums(once[m.name])) for m in (CPU, *WAIT_CAUSES.values())}
    parts[AWAIT.name] = sums(in_task.subtree_sums(once[AWAIT.name]))
    in_own_callees = sum_by(parent, time * is_own[rows[first]], len(time) + 1)[:-1]
    fields = codes.fields(code[first]) | {
        "calls": Field(sums(tree["calls"]), Unit.COUNT),
        "calls_made": Field(sums(tree["calls_made"]), Unit.COUNT),
        "cum_time_us": added_up(time),
        "inline_time_us": Field(np.maximum(time - sum_by(parent, time, len(time) + 1)[:-1], 0), Unit.NANOSECONDS),
        "cum_cpu_us": added_up(parts[CPU.name]),
        "cum_await_us": added_up(parts[AWAIT.name]),
        "cause": main_cause(parts, len(first)),
    }
    return Listing(
        title="Call tree",
        noun="call path",
        fields=fields,
        default_sort="cum_time_us",
        subjects=("procedure",),
        shown=_SHOWN,
        additive=("cum_time_us", "cum_await_us"),
        parent=parent,
        landmarks=(parent == NONE) | (2 * in_own_callees < time),
        meanings={"cum_time_us": "in requests. It has your own functions, and the library calls that they made"},
    )
