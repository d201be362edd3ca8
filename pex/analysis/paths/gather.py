"""Gathers counted calls, samples and allocations into one forest of frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pex.analysis.heap.source import with_heap
from pex.analysis.paths.measures import Measure
from pex.analysis.query.query import Query
from pex.analysis.samples.selection import SampleSelection
from pex.analysis.stacks.totals import measured, real_symbols
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, sum_by
from pex.model.samples.code import Image
from pex.model.samples.located import LocatedStacks
from pex.model.stacks import StackTable, joined_stacks
from pex.model.symbol import NO_PROCEDURE, UNSEEN, Symbol


class Frame(NamedTuple):
    """Only samples and the heap know more than the procedure."""

    symbol: Symbol
    file: str | None = None
    line: int | None = None
    image: Image | None = None
    address: int | None = None
    is_inlined: bool = False


@dataclass
class Paths(StackTable):
    """The stacks that an export writes. Their metrics have the names of the measures."""

    frames: list[Frame] = field(default_factory=list)
    """What `location` is an index in."""


def gather(collection: Collection, wanted: Sequence[Measure]) -> Paths:
    """The same path may come more than once."""
    frames: list[Frame] = []
    parts = []
    for source in dict.fromkeys(measure.source for measure in wanted):
        own_frames, part = _SOURCES[source](collection)
        zeros = np.zeros(len(part), np.int64)
        metrics = {each.name: part[each.name] if each.source == source else zeros for each in wanted}
        parts.append(StackTable(part.location + len(frames), part.thread, part.parent, metrics))
        frames += own_frames
    whole = joined_stacks(parts)
    return Paths(
        whole.location, whole.thread, whole.parent, {each.name: whole[each.name] for each in wanted}, frames=frames
    )


def folded_rows(collection: Collection) -> tuple[Column, Column]:
    """For each row of the table of procedures, a FOLDED row of its thread or NONE, and how many the thread has."""
    tree, slots = collection.tree, len(collection.threads) + 1
    folded = np.flatnonzero(~real_symbols(collection)[tree.location])
    holder, count = np.full(slots, NONE), np.bincount(tree.thread[folded] % slots, minlength=slots)
    holder[tree.thread[folded]] = folded
    return holder[collection.procedures.thread], count[collection.procedures.thread]


_Source = tuple[list[Frame], StackTable]


def _of_calls(collection: Collection) -> _Source:
    """A flat collection's procedures are roots. In a tree they go below the FOLDED row that stands for them, if their
    thread has only one. Among several they cannot be shared out, and there each FOLDED row keeps its figures."""
    tree, table = collection.tree, collection.procedures
    holder, count = folded_rows(collection)
    rows = np.flatnonzero(count <= 1)
    keeps = ~np.isin(np.arange(len(tree)), holder[rows])
    return [Frame(symbol) for symbol in collection.symbols], StackTable(
        np.append(tree.location, table.location[rows]),
        np.append(tree.thread, table.thread[rows]),
        np.append(tree.parent, holder[rows]),
        {name: np.append(tree[name] * keeps, table[name][rows]) for name in (*measured(collection), "calls")},
    )


def _of_samples(collection: Collection) -> _Source:
    selection = SampleSelection.of(collection, Query(view="tree"))
    profile, stacks = selection.profile, selection.stacks
    cpu, wait = stacks["samples"] * profile.interval_ns, stacks["wait_samples"] * profile.interval_ns
    calls = sum_by(profile.system_calls.stack, profile.system_calls.count, len(stacks))
    derived = {"cpu": cpu, "wait": wait, "elapsed": cpu + wait, "svc_calls": calls}
    return _frames(collection, profile), replace(stacks, metrics=stacks.metrics | derived)


def _of_heap(collection: Collection) -> _Source:
    collection = with_heap(collection)
    assert collection.heap is not None
    return _frames(collection, collection.heap), collection.heap.stacks


def _frames(collection: Collection, code: LocatedStacks) -> list[Frame]:
    frames = []
    for at in code.locations:
        symbol = UNSEEN if (symbol := collection.symbols[at.symbol]) == NO_PROCEDURE else symbol
        file = symbol.file if at.source is None else code.sources[at.source].path
        image = None if at.image is None else code.images[at.image]
        frames.append(Frame(symbol, file, at.line, image, at.address, at.is_inlined))
    return frames


_SOURCES = {"calls": _of_calls, "samples": _of_samples, "heap": _of_heap}
