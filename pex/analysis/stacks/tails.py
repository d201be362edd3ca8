"""Finds the procedures and requests whose calls are mostly quick and now and then very slow."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pex.analysis.naming.own_code import application_symbols, in_imports, origins, symbols_where
from pex.analysis.stacks.latency import latency_fields
from pex.analysis.stacks.requests import request_symbols
from pex.model.collection import Collection
from pex.model.columns import NONE, Mask, sum_by
from pex.model.latencies import SLOW_CALL_NS, Entry, Latencies
from pex.model.symbol import Symbol
from pex.runtimes.language import Origin
from pex.runtimes.languages import is_import_frame

_SLOW_FACTOR = 10
"""A slow call takes at least SLOW_CALL_NS, and this many times the median."""
_SLOW_REQUEST_FACTOR = 4
_RARE = 0.1
"""In a tail, no more than this share of the calls are slow."""
_NOTABLE = 0.002
"""The slow calls must take this share of the time for which collection was on."""
_NOTABLE_IN_LIBRARY = 0.05
_SAME_CALLS = 1.2
"""Tails whose longest calls are within this factor are taken for one, seen at several levels of the stack."""
_MOST_TAILS = 3
_WAITS_FOR_WORK = {"select", "poll", "ppoll", "epoll_wait", "epoll_pwait", "accept", "accept4"}
"""A long call of one of these only means that there was nothing to do."""


@dataclass(frozen=True)
class Tail:
    symbol: Symbol
    calls: int
    slow_calls: int
    median_ns: int | None
    """None if most calls were too short to be timed."""
    least_slow_ns: int
    longest_ns: int
    slow_ns: int

    def inherits(self, other: "Tail") -> bool:
        """A caller's slow calls are at least as long as its callee's."""
        is_as_long = other.longest_ns <= self.longest_ns <= _SAME_CALLS * other.longest_ns
        return is_as_long and self.slow_calls >= other.slow_calls


def slow_tails(collection: Collection) -> list[Tail]:
    """The innermost procedure of each of the worst few. Imports are left out, as they are slow only once. A library's
    tail counts only if the program's own functions have none."""
    tree, table, symbols = collection.tree, collection.procedures, collection.symbols
    if not any((each.latencies.longest_ns >= SLOW_CALL_NS).any() for each in (tree, table)):
        return []
    wanted = ~symbols_where(symbols, is_import_frame)
    tails = _tails(collection, wanted, ~in_imports(collection, tree.parent), _SLOW_FACTOR)
    is_own, origin = application_symbols(collection, np.append(tree.location, table.location)), origins(collection)
    least = _NOTABLE_IN_LIBRARY * collection.elapsed_ns
    idle = [tail for tail in tails.values() if tail.symbol.procedure.rpartition(".")[2] in _WAITS_FOR_WORK]
    tails = {at: tail for at, tail in tails.items() if not any(tail.inherits(each) for each in idle)}
    own = [tail for at, tail in tails.items() if is_own[at]]
    others = [tail for at, tail in tails.items() if origin[at] != Origin.SCHEDULER and tail.slow_ns >= least]
    return _worst(_innermost(own or others))


def request_tails(collection: Collection) -> list[Tail]:
    everywhere = np.ones(len(collection.tree), bool)
    return _worst(_tails(collection, request_symbols(collection.symbols), everywhere, _SLOW_REQUEST_FACTOR).values())


def _tails(collection: Collection, wanted: Mask, in_tree: Mask, factor: int) -> dict[int, Tail]:
    """By symbol, for the `wanted` ones. Of the call tree, only the rows `in_tree` count."""
    tables, count = (collection.tree, collection.procedures), len(collection.symbols)
    symbols = [np.where(wanted[table.location], table.location, NONE) for table in tables]
    symbols[0][~in_tree] = NONE
    parts = [table.latencies.regrouped(symbol) for table, symbol in zip(tables, symbols, strict=True)]
    latencies = Latencies.joined(parts).regrouped(np.arange(count))
    finished = [table["calls"] - table["unfinished"] for table in tables]
    calls = sum_by(np.concatenate(symbols), np.concatenate(finished), count + 1)[:-1]
    fields = latency_fields(latencies, calls)
    median, longest = fields["p50_us"].values, fields["max_us"].values
    least = np.maximum(factor * median, SLOW_CALL_NS)
    slow = latencies.count * ((latencies.kind == Entry.TIMED) & (latencies.shortest_ns >= least[latencies.row]))
    slow_calls = sum_by(latencies.row, slow, count)
    slow_ns = sum_by(latencies.row, slow * latencies.shortest_ns, count)
    is_tail = (longest > 0) & (slow_calls > 0) & (slow_calls <= _RARE * calls)
    return {
        row: Tail(
            collection.symbols[row],
            int(calls[row]),
            int(slow_calls[row]),
            int(median[row]) or None,
            int(latencies.shortest_ns[(latencies.row == row) & (slow > 0)].min()),
            int(longest[row]),
            int(slow_ns[row]),
        )
        for row in np.flatnonzero(is_tail & (slow_ns >= _NOTABLE * collection.elapsed_ns)).tolist()
    }


def _worst(tails: Iterable[Tail]) -> list[Tail]:
    return sorted(tails, key=lambda tail: -tail.slow_ns)[:_MOST_TAILS]


def _innermost(tails: list[Tail]) -> list[Tail]:
    found: list[Tail] = []
    for tail in sorted(tails, key=lambda tail: tail.longest_ns):
        if not any(map(tail.inherits, found)):
            found.append(tail)
    return found
