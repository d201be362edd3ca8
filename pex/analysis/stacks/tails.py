"""Finds the procedures whose calls are mostly quick and now and then very slow."""

from dataclasses import dataclass

import numpy as np

from pex.analysis.stacks.latency import latency_fields
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask, sum_by
from pex.model.forest import along_paths
from pex.model.latencies import Entry, Latencies
from pex.model.symbol import Symbol, SymbolKind
from pex.runtimes.languages import is_import_frame

_SLOW_NS, _SLOW_FACTOR = 50_000_000, 10
"""A slow call takes at least this long, and this many times the median."""
_RARE = 0.1
"""In a tail, no more than this share of the calls are slow."""
_NOTABLE = 0.002
"""The slow calls must take this share of the time for which collection was on."""
_SAME_CALLS = 1.2
"""Tails whose longest calls are within this factor are taken for one, seen at several levels of the stack."""
_MOST_TAILS = 3
_WAITS_FOR_WORK = {"select", "poll", "ppoll", "epoll_wait", "epoll_pwait", "accept", "accept4"}
"""Outside a request, a long call of one of these only means that there was nothing to do."""


@dataclass(frozen=True)
class Tail:
    symbol: Symbol
    calls: int
    slow_calls: int
    median_ns: int | None
    """None if most calls were too short to be timed."""
    least_slow_ns: int
    longest_ns: int


def slow_tails(collection: Collection) -> list[Tail]:
    """The innermost procedure of each of the worst few. Imports are left out, as they are slow only once. In a
    service, so are the calls outside requests."""
    tables, count = (collection.tree, collection.procedures), len(collection.symbols)
    if not any((table.latencies.longest_ns >= _SLOW_NS).any() for table in tables):
        return []
    symbols = [
        np.where(wanted, table.location, NONE) for table, wanted in zip(tables, _wanted(collection), strict=True)
    ]
    parts = [table.latencies.regrouped(symbol) for table, symbol in zip(tables, symbols, strict=True)]
    latencies = Latencies.joined(parts).regrouped(np.arange(count))
    finished = [table["calls"] - table["unfinished"] for table in tables]
    calls = sum_by(np.concatenate(symbols), np.concatenate(finished), count + 1)[:-1]
    fields = latency_fields(latencies, calls)
    median, longest = fields["p50_us"].values, fields["max_us"].values
    least = np.maximum(_SLOW_FACTOR * median, _SLOW_NS)
    slow = latencies.count * ((latencies.kind == Entry.TIMED) & (latencies.shortest_ns >= least[latencies.row]))
    slow_calls = sum_by(latencies.row, slow, count)
    slow_ns = np.bincount(latencies.row, slow * latencies.shortest_ns.astype(float), count)
    is_tail = (longest > 0) & (slow_calls > 0) & (slow_calls <= _RARE * calls)
    found = _innermost(np.flatnonzero(is_tail & (slow_ns >= _NOTABLE * collection.elapsed_ns)), longest, slow_calls)
    if not any(symbol.kind is SymbolKind.REQUEST for symbol in collection.symbols):
        found = [row for row in found if collection.symbols[row].procedure.rpartition(".")[2] not in _WAITS_FOR_WORK]
    return [
        Tail(
            collection.symbols[row],
            int(calls[row]),
            int(slow_calls[row]),
            int(median[row]) or None,
            int(latencies.shortest_ns[(latencies.row == row) & (slow > 0)].min()),
            int(longest[row]),
        )
        for row in sorted(found, key=lambda row: -slow_ns[row])[:_MOST_TAILS]
    ]


def _wanted(collection: Collection) -> tuple[Mask, Mask]:
    tree, table = collection.tree, collection.procedures
    is_request = np.array([symbol.kind is SymbolKind.REQUEST for symbol in collection.symbols], bool)[tree.location]
    is_import = np.array([is_import_frame(symbol) for symbol in collection.symbols], bool)
    in_request, in_import = (
        along_paths(tree.parent, flagged.astype(np.int64)) > 0 for flagged in (is_request, is_import[tree.location])
    )
    return (in_request | ~is_request.any()) & ~in_import, ~is_import[table.location] & ~is_request.any()


def _innermost(rows: Column, longest: Column, slow_calls: Column) -> list[int]:
    """A caller's slow calls are at least as long as its callee's."""
    found: list[int] = []
    for row in rows[np.argsort(longest[rows], kind="stable")].tolist():
        if not any(
            longest[row] <= _SAME_CALLS * longest[each] and slow_calls[row] >= slow_calls[each] for each in found
        ):
            found.append(row)
    return found
