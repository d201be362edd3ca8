"""The file of cProfile, which `pstats` and snakeviz read: calls and one time for each function and each caller."""

import marshal

import numpy as np

from pex.analysis.paths.measures import call_times, choose
from pex.analysis.query.query import Query
from pex.analysis.stacks.calls import select_calls
from pex.analysis.stacks.selection import StackSelection
from pex.model.columns import NONE, Column, sum_by
from pex.model.errors import PexError
from pex.model.symbol import FOLDED_PATHS, Symbol, SymbolKind
from pex.render.exports.names import file_label
from pex.render.exports.request import Request
from pex.render.text import printable

Key = tuple[str, int, str]
Entry = tuple[int, int, float, float]
"""All calls, those that were not recursive, and the inline and cumulative seconds."""


def write(request: Request) -> None:
    collection, times = request.collection, call_times(request.collection)
    metric = choose(collection, request.metric or times[0]).name
    if metric not in times:
        raise PexError(
            f"pstats holds a time, and {metric} is none. Choose from {', '.join(times)}, or export to pprof."
        )
    counted = select_calls(collection, Query())
    tree, table = counted.tables
    numbers = {_key(FOLDED_PATHS): 0}
    function = np.array([numbers.setdefault(_key(symbol), len(numbers)) for symbol in collection.symbols], np.int64)
    keys, in_tree, in_table = list(numbers), function[tree.location], function[table.location]

    callers: dict[int, dict[Key, Entry]] = {}
    pairs_in_tree = np.where(tree.parent == NONE, NONE, in_tree[tree.parent] * len(keys) + in_tree)
    pairs_in_table = in_table if collection.hierarchical else np.full(len(table), NONE)  # Called by the folded paths.
    for pair, entry in _entries(counted, metric, pairs_in_tree, pairs_in_table).items():
        caller, callee = divmod(pair, len(keys))
        callers.setdefault(callee, {})[keys[caller]] = entry
    stats = {
        keys[number]: (outer, calls, inline, cumulative, callers.get(number, {}))
        for number, (calls, outer, inline, cumulative) in _entries(counted, metric, in_tree, in_table).items()
    }
    with request.open() as stream:
        marshal.dump(stats, stream)
    request.notes.append(f"The times are {metric}." + " --metric chooses another." * (len(times) > 1))


def _key(symbol: Symbol) -> Key:
    """pstats prints one with no file and angle brackets in braces, as it does cProfile's builtins."""
    if symbol.kind is SymbolKind.BUILTIN:
        return "~", 0, printable(f"<built-in method {symbol.module}.{symbol.procedure}>")
    return printable(file_label(symbol) or "~"), symbol.line or 0, printable(symbol.procedure)


def _entries(calls: StackSelection, metric: str, in_tree: Column, in_table: Column) -> dict[int, Entry]:
    """By the keys of the rows. The folded paths have only a cumulative time: their procedures have the rest."""
    tree = calls.stacks
    is_real = calls.selected[tree.location]
    sums = calls.add_up(np.where(is_real, in_tree, NONE), in_table)
    repeats = ~calls.walk.outermost(np.unique(in_tree, return_inverse=True)[1]) & is_real & (in_tree != NONE)
    recursive = sum_by(np.searchsorted(sums.key, in_tree[repeats]), tree["calls"][repeats], len(sums.key))
    columns = (sums.own["calls"], sums.own["calls"] - recursive, sums.own[metric] / 1e9, sums.cumulative[metric] / 1e9)
    entries = dict(zip(sums.key.tolist(), zip(*(column.tolist() for column in columns), strict=True), strict=True))
    folded = ~is_real & (in_tree != NONE)
    for key, time in zip(in_tree[folded].tolist(), tree[metric][folded].tolist(), strict=True):
        entries[key] = (0, 0, 0.0, entries.get(key, (0, 0, 0.0, 0.0))[3] + time / 1e9)
    return entries
