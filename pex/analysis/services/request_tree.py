"""Where requests spent their time: the program's own functions, and the library calls that they made."""

import numpy as np

from pex.analysis.listing.code import Codes
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field
from pex.analysis.naming.own_code import application_symbols, in_imports
from pex.analysis.query.query import Query
from pex.analysis.services.overlap import counted_once, main_cause, task_starts
from pex.analysis.stacks.requests import calls_for_report, request_symbols
from pex.analysis.stacks.totals import grand_totals
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, distinct, sum_by
from pex.model.forest import Walk, nearest_above, of_parent, parents_within, path_ids
from pex.model.metrics import AWAIT, CPU, ELAPSED, WAIT_CAUSES, Unit

_MUCH_OUTSIDE = 0.5
_SHOWN = [
    TableColumn("cum_time_us", "total"),
    TableColumn("inline_time_us", "self", Priority.MEDIUM),
    TableColumn("cum_cpu_us", "CPU", Priority.HIGH),
    TableColumn("cum_await_us", "await", Priority.HIGH, hide_if_empty=True),
    TableColumn("cause", "mostly", Priority.HIGH),
    TableColumn("calls", "calls"),
]


def request_tree(collection: Collection) -> Listing:
    """A row's total runs from its call to its return. So it has its awaits, and not the tasks that it started."""
    all_cpu = grand_totals(collection)[CPU.name]
    collection = calls_for_report(collection, Query(view="tree", requests=("*",)))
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
    fields = codes.fields(code[first]) | {
        "calls": Field(sums(tree["calls"]), Unit.COUNT),
        "calls_made": Field(sums(tree["calls_made"]), Unit.COUNT),
        "cum_time_us": added_up(time),
        "inline_time_us": Field(np.maximum(time - sum_by(parent, time, len(time) + 1)[:-1], 0), Unit.NANOSECONDS),
        "cum_cpu_us": added_up(parts[CPU.name]),
        "cum_await_us": added_up(parts[AWAIT.name]),
        "cause": main_cause(parts, len(first)),
    }
    outside = 1 - tree[CPU.name].sum() / all_cpu if all_cpu else 0
    return Listing(
        title="Call tree",
        noun="call path",
        fields=fields,
        default_sort="cum_time_us",
        subjects=("procedure",),
        shown=_SHOWN,
        additive=("cum_time_us", "cum_await_us"),
        parent=parent,
        landmarks=parent == NONE,
        meanings={"cum_time_us": "in requests. It has your own functions, and the library calls that they made"},
        notes=[f"{outside:.0%} of the CPU time was outside requests: see --tree."] * bool(outside > _MUCH_OUTSIDE),
    )
