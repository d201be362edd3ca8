"""The likely faults that the first screen points out: slow tails, slow awaits and calls that block an event loop."""

import numpy as np

from pex.analysis.listing.listing import Finding, Listing, Report
from pex.analysis.listing.rows import Row, Rows
from pex.analysis.naming.own_code import application_symbols, located
from pex.analysis.services.overlap import main_cause
from pex.analysis.stacks.tails import Tail, request_tails, slow_tails
from pex.analysis.tasks.frames import task_starts
from pex.model.collection import Collection
from pex.model.columns import NONE, sum_by
from pex.model.forest import depths, nearest, of_parent, over_subtrees
from pex.model.latencies import SHORT_CALL_NS
from pex.model.metrics import AWAIT, ELAPSED
from pex.model.slowest import IS_FIRST, LATENCY, root_of
from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.languages import abridged

_MOST_OF_A_KIND = 3
_SLOW_AWAIT_NS, _NOTABLE = 20_000_000, 0.1
"""A slow await takes this long in a mean request, and this share of the time of all requests."""
_BLOCKED_SHARE, _LONG_BLOCK_NS = 0.02, 50_000_000
"""A procedure is named if it blocked the loop for this share of the collection's time, or for this long at once."""

Words = tuple[str | int, ...]


def procedure_tails(collection: Collection) -> list[Finding]:
    return [
        Finding("Slow tail", (*_tail(tail, f"calls of {abridged(tail.symbol.procedure)}"), "."), "--flat --sort p99")
        for tail in slow_tails(collection)
    ]


def slow_requests(collection: Collection) -> list[Finding]:
    option = "--slowest 3" * bool(len(collection.slowest))
    return [
        Finding("Slow tail", (*_tail(tail, f"calls of {tail.symbol.procedure}"), ".", why), option)
        for tail in request_tails(collection)
        if (why := _explained(collection, tail)) is not None
    ]


def _tail(tail: Tail, what: str) -> Words:
    least: Words = (tail.least_slow_ns, " to ") if tail.least_slow_ns < 0.99 * tail.longest_ns else ()
    median: Words = (tail.median_ns,) if tail.median_ns else ("under ", SHORT_CALL_NS)
    start = f"{tail.slow_calls:,} of {tail.calls:,} {what} took "
    return (start, *least, tail.longest_ns, ", and the median is ", *median)


def _explained(collection: Collection, tail: Tail) -> str | None:
    """From the slow requests' own trees: the program's function that has most of their time, with its libraries.

    None if they were only warming up: each was the first in its job, and spent its time in libraries.
    """
    table, symbols = collection.slowest, collection.symbols
    if not len(table):
        return ""
    root = root_of(table)
    is_slow = (table.location[root] == symbols.index(tail.symbol)) & (table[LATENCY.name][root] >= tail.least_slow_ns)
    if not (table := table.take(np.flatnonzero(is_slow))):
        return ""
    is_root, starts = table.parent == NONE, task_starts(table)
    time = table[ELAPSED.name] + table[AWAIT.name]
    in_task = over_subtrees(np.where(starts, NONE, table.parent), time)
    starts_pooled = starts & of_parent(table.parent, is_root)
    is_pooled, starts = nearest(table.parent, starts_pooled) != NONE, starts & ~starts_pooled & ~is_root
    is_own = application_symbols(collection, table.location[~is_root & (time > 0)])[table.location] & ~is_root
    # The libraries' own rows are named only if the program's functions have too little.
    for is_named in (is_own | is_root, np.ones_like(is_own)):
        charged = table.location[nearest(table.parent, is_named)]
        spent = sum_by(charged, time * ~is_pooled, len(symbols))
        spent[spent.argmax()] -= in_task[starts_pooled].sum()  # That function was waiting for the pool.
        spent += sum_by(charged, time * is_pooled, len(symbols))
        spent -= sum_by(charged[table.parent[starts]], in_task[starts], len(symbols))
        if symbols[most := int(spent.argmax())].kind is not SymbolKind.REQUEST:
            break
    else:
        return ""
    sums = {name: column[charged == most].sum(keepdims=True) for name, column in table.metrics.items()}
    (cause,) = main_cause(sums, 1).cells(np.arange(1))
    percent = min(100, round(100 * spent[most] / table[LATENCY.name][is_root].sum()))
    is_cold = tail.slow_calls == is_root.sum() and table[IS_FIRST.name][is_root].all()
    if is_cold and not is_own[charged == most].any():
        return None
    cold = " Each was the first of its name in its job." * bool(is_cold)
    return f" {percent}% of that was in {located(symbols[most])}, mostly {cause}.{cold}"


def slow_awaits(tree: Listing) -> list[Finding]:
    """For each request that mostly awaits one thing, the innermost function that has most of its time."""
    parent = np.asarray(tree.parent)
    awaited, time, calls = (tree.fields[name].values for name in ("cum_await_us", "cum_time_us", "calls"))
    root = nearest(parent, parent == NONE)
    is_slow = (2 * awaited > time[root]) & (awaited >= _SLOW_AWAIT_NS * calls[root]) & (calls[root] > 0)
    is_slow &= (awaited >= _NOTABLE * time[parent == NONE].sum()) & (depths(parent) > 1)
    innermost = {int(root[row]): row for row in np.flatnonzero(is_slow).tolist()}
    findings = []
    for row in sorted(innermost.values(), key=lambda row: -awaited[row])[:_MOST_OF_A_KIND]:
        request, caller, callee = Rows(tree.fields, np.array([root[row], parent[row], row]))
        start = f"{request['procedure']} awaits {abridged(callee['procedure'])} in {_located(caller)} for "
        end = f" in a mean request{', over all its tasks' * bool(awaited[row] > time[root[row]])}."
        findings.append(Finding("Slow await", (start, int(awaited[row] // calls[root[row]]), end)))
    return findings


def blocked_loops(blocking: Report) -> list[Finding]:
    return [
        Finding(
            "Blocked loop",
            (
                f"{_located(row)} held up all other tasks for ",
                round(1000 * row["blocked_us"]),
                f" in {row['calls']:,} call{'s' * (row['calls'] != 1)}, mostly {row['cause']}.",
            ),
        )
        for row in list(blocking.rows)[:_MOST_OF_A_KIND]
        if 1000 * row["blocked_us"] >= _BLOCKED_SHARE * blocking.collection.elapsed_ns
        or 1000 * (row["max_us"] or 0) >= _LONG_BLOCK_NS
    ]


def _located(row: Row) -> str:
    return located(Symbol(SymbolKind[row["kind"].upper()], "", "", row["procedure"], row["file"], row["line"]))
