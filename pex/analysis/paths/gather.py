"""Gathers counted calls, samples and allocations into one forest of frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pex.analysis.events.heap.usage import HeapUse
from pex.analysis.events.selection import Selection
from pex.analysis.paths.measures import Measure
from pex.analysis.query.query import Query
from pex.analysis.samples.scope import Scope
from pex.analysis.stacks.totals import measured, real_symbols
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Figures, empty_column, sum_by
from pex.model.forest import parents_within
from pex.model.symbol import UNSEEN, Symbol


class Frame(NamedTuple):
    """Only a sample knows more than its procedure."""

    symbol: Symbol
    file: str | None = None
    line: int | None = None
    image: int | None = None
    address: int | None = None
    is_inlined: bool = False


@dataclass
class Paths:
    frames: list[Frame]
    frame: Column
    parent: Column
    thread: Column
    inline: Figures
    """By the names of the measures."""

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Column) -> "Paths":
        inline = {name: column[rows] for name, column in self.inline.items()}
        return Paths(self.frames, self.frame[rows], parents_within(self.parent, rows), self.thread[rows], inline)


def gather(collection: Collection, wanted: Sequence[Measure]) -> Paths:
    """The same path may come more than once."""
    sources = list(dict.fromkeys(measure.source for measure in wanted))
    parts = [_SOURCES[source](collection) for source in sources]
    frames: list[Frame] = []
    frame, parent = [empty_column()], [empty_column()]
    for part in parts:
        parent.append(np.where(part.parent == NONE, NONE, part.parent + sum(map(len, frame))))
        frame.append(part.frame + len(frames))
        frames += part.frames
    inline = {
        measure.name: np.concatenate(
            [
                part.inline[measure.name] if source == measure.source else np.zeros(len(part), np.int64)
                for source, part in zip(sources, parts, strict=True)
            ]
        )
        for measure in wanted
    }
    thread = np.concatenate([part.thread for part in parts])
    return Paths(frames, np.concatenate(frame), np.concatenate(parent), thread, inline)


def folded_rows(collection: Collection) -> tuple[Column, Column]:
    """For each row of the table of procedures, a FOLDED row of its thread or NONE, and how many the thread has."""
    tree, slots = collection.tree, len(collection.threads) + 1
    folded = np.flatnonzero(~real_symbols(collection)[tree.symbol])
    holder, count = np.full(slots, NONE), np.bincount(tree.thread[folded] % slots, minlength=slots)
    holder[tree.thread[folded]] = folded
    return holder[collection.procedures.thread], count[collection.procedures.thread]


def _of_calls(collection: Collection) -> Paths:
    """A flat collection's procedures are roots. In a tree they go below the FOLDED row that stands for them, if their
    thread has only one. Among several they cannot be shared out, and there each FOLDED row keeps its figures."""
    tree, table = collection.tree, collection.procedures
    holder, count = folded_rows(collection)
    rows = np.flatnonzero(count <= 1)
    keeps = ~np.isin(np.arange(len(tree)), holder[rows])
    in_tree, in_table = ({**part.inline, "calls": part.calls} for part in (tree, table))
    return Paths(
        frames=[Frame(symbol) for symbol in collection.symbols],
        frame=np.append(tree.symbol, table.symbol[rows]),
        parent=np.append(tree.parent, holder[rows]),
        thread=np.append(tree.thread, table.thread[rows]),
        inline={
            name: np.append(in_tree.get(name, empty_column()) * keeps, in_table.get(name, empty_column())[rows])
            for name in (*measured(collection), "calls")
        },
    )


def _of_samples(collection: Collection) -> Paths:
    scope = Scope.of(collection, Query())
    profile, stacks = scope.profile, scope.stacks
    frames = []
    for location in profile.locations:
        symbol = collection.symbols[location.symbol]
        file = symbol.file if location.source is None else profile.sources[location.source].path
        frames.append(Frame(symbol, file, location.line, location.image, location.address, location.is_inlined))
    cpu, wait = stacks.samples * profile.interval_ns, stacks.wait_samples * profile.interval_ns
    inline = {"samples": stacks.samples, "wait_samples": stacks.wait_samples, "cpu": cpu, "wait": wait}
    inline["elapsed"] = cpu + wait
    inline["svc_calls"] = sum_by(profile.system_calls.stack, profile.system_calls.count, len(stacks))
    return Paths(frames, stacks.location, stacks.parent, stacks.thread, inline)


def _of_heap(collection: Collection) -> Paths:
    selection = Selection.of(collection, Query())
    stacks = selection.trace.stacks
    frames = [Frame(symbol) for symbol in (*collection.symbols, UNSEEN)]
    return Paths(frames, stacks.symbol % len(frames), stacks.parent, stacks.thread, HeapUse.of(selection).of_stack)


_SOURCES = {"calls": _of_calls, "samples": _of_samples, "heap": _of_heap}
