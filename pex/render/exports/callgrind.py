"""Callgrind's format, for KCachegrind and callgrind_annotate: every metric, by function and line, and for each call."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from pex.analysis.paths.gather import Frame, Paths, gather
from pex.analysis.paths.measures import Measure, carried, choose
from pex.analysis.paths.shaping import merged, with_folded_procedures
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, group_ids, sum_by
from pex.model.forest import Walk
from pex.model.metrics import CALLS, Unit
from pex.model.progress import tracked
from pex.model.symbol import Symbol, SymbolKind
from pex.render.exports.names import file_label
from pex.render.exports.request import Request
from pex.render.text import printable

_START = Symbol(SymbolKind.UNKNOWN, "", "", "(start of thread)")
_UNKNOWN = "???"
_BATCH = 8192


def write(request: Request) -> None:
    collection, first = request.collection, choose(request.collection, request.metric)
    wanted = list(dict.fromkeys([first, *carried(collection, first)]))
    # A call needs a count. The heap's calls by line have none, and would add to those of the other metrics.
    if apart := [each for each in wanted if collection.heap and (each.source == "heap") != (first.source == "heap")]:
        wanted = [each for each in wanted if each not in apart]
        request.notes.append(f"The heap and the times go in separate files. --metric {apart[0].name} writes the other.")
    paths = gather(collection, wanted)
    paths = merged(paths, np.zeros(len(collection.threads) + 1, np.int64), [Frame(*each[:3]) for each in paths.frames])
    paths = with_folded_procedures(paths, collection)
    totals = " ".join(str(column.sum()) for column in paths.metrics.values())
    with request.open() as stream:
        stream.writelines(f"{line}\n".encode() for line in _header(collection, wanted))
        stream.write(f"summary: {totals}\n".encode())
        stream.writelines(piece.encode() for piece in _body(paths))
        stream.write(f"\ntotals: {totals}\n".encode())


def _header(collection: Collection, wanted: list[Measure]) -> Iterator[str]:
    yield from ("# callgrind format", "version: 1", f"creator: pex {printable(collection.pex_version)}")
    yield f"cmd: {printable(collection.command or collection.name)}"
    yield from (f"desc: Warning: {printable(warning)}" for warning in collection.warnings)
    yield "positions: line"
    events = {each.name + "_ns" * (each.metric.unit is Unit.NANOSECONDS): each.metric.title for each in wanted}
    yield from (f"event: {name} : {title}{' (ns)' * name.endswith('_ns')}" for name, title in events.items())
    yield f"events: {' '.join(events)}"


def _body(paths: Paths) -> Iterator[str]:
    frames, numbers = [*paths.frames, Frame(_START)], {_START: 0}
    function = np.array([numbers.setdefault(frame.symbol, len(numbers)) for frame in frames], np.int64)
    symbols, names = list(numbers), _Names(list(numbers))
    table = _costs(paths, function)
    current, file = None, ""
    for start in tracked(range(0, len(table), _BATCH), "Exporting"):
        lines = []
        for number, callee, count, *costs in table[start : start + _BATCH].tolist():
            frame = frames[number]
            if function[number] != current:
                current, file = function[number], _file(frame.symbol)
                lines += ["", *names.of(frame.symbol, "ob", "fl", "fn")]
            if (frame.file or _file(frame.symbol)) != file:
                file = frame.file or _file(frame.symbol)
                lines.append(names.short("fi", "fl", file))
            if callee != NONE:
                target = symbols[callee]
                lines += names.of(target, "cob", "cfi" if _file(target) != file else "", "cfn")
                lines.append(f"calls={count} {target.line or 0}")
            lines.append(f"{frame.line or frame.symbol.line or 0} {' '.join(map(str, costs))}")
        yield "\n".join(lines) + "\n"


def _costs(paths: Paths, function: Column) -> Column:
    """Rows of a frame, the function that it called or NONE for its own cost, the calls, and each metric.

    Readers take a function's inclusive cost to be the sum over the calls of it. So a recursive call costs nothing, and
    a function that is both called and a root gets a caller where it is a root: the last frame.
    """
    walk, callee, is_root = Walk.of(paths.parent), function[paths.location], paths.parent == NONE
    called = np.flatnonzero(~is_root | np.isin(callee, callee[~is_root]))
    caller = np.where(is_root, len(paths.frames), paths.location[paths.parent])[called]
    frame, target = np.append(paths.location, caller), np.append(np.full(len(paths), NONE), callee[called])
    group, first = group_ids(frame, target)
    is_outermost = walk.outermost(callee)

    def sums(own: Column, of_calls: Column) -> Column:
        return sum_by(group, np.append(own, of_calls[called]), len(first))

    calls = paths.metrics.get(CALLS.name, np.zeros(len(paths), np.int64))
    costs = [sums(column, np.maximum(walk.subtree_sums(column), 0) * is_outermost) for column in paths.metrics.values()]
    # After `calls=0`, readers would take the call's cost for the caller's own.
    table = np.stack([frame[first], target[first], np.maximum(sums(calls, calls), 1), *costs], axis=1)
    return table[np.argsort(function[table[:, 0]], kind="stable")]


def _file(symbol: Symbol) -> str:
    return file_label(symbol) or _UNKNOWN


class _Names:
    """Each name is spelt out once, and has a number from then on."""

    def __init__(self, symbols: list[Symbol]) -> None:
        self._uses = Counter((_file(symbol), symbol.procedure) for symbol in symbols)
        self._numbers: dict[tuple[str, str], int] = {}

    def of(self, symbol: Symbol, object_key: str, file_key: str, function_key: str) -> list[str]:
        """A file's functions of one name, such as its lambdas, are told apart by their lines."""
        name, file = symbol.procedure, _file(symbol)
        if self._uses[file, name] > 1:
            name = f"{name}:{symbol.line or symbol.program}"
        lines = [
            self.short(object_key, "ob", symbol.program),
            *([self.short(file_key, "fl", file)] if file_key else []),
        ]
        # KCachegrind ties a function's number to the program and the file that it first had.
        return [*lines, self.short(function_key, f"fn {symbol.program} {file}", name)]

    def short(self, key: str, scope: str, name: str) -> str:
        identity = (scope, name)
        if identity in self._numbers:
            return f"{key}=({self._numbers[identity]})"
        self._numbers[identity] = len(self._numbers) + 1
        return f"{key}=({len(self._numbers)}) {printable(name) or _UNKNOWN}"
