"""Reshapes gathered paths to suit a format."""

import numpy as np

from pex.analysis.paths.gather import Frame, Paths, folded_rows
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.forest import depths, nearest, over_subtrees
from pex.model.symbol import FOLDED_PATHS

OWNER = "owner"

DEEPEST = 1024
"""More than Python's own limit on recursion."""


def merged(paths: Paths, owner_of_thread: Column, frames: list[Frame] | None = None) -> Paths:
    """One row for each owner and path that has a figure on or below it. The label OWNER replaces `thread`.

    `frames` stand in for the paths' own, so that those which are to count as one can be made equal.
    """
    paths = paths.take(np.flatnonzero(over_subtrees(paths.parent, paths.has_figures().astype(np.int64))))
    numbers: dict[Frame, int] = {}
    number = np.array([numbers.setdefault(frame, len(numbers)) for frame in frames or paths.frames], np.int64)
    used, frame = np.unique(number[paths.location], return_inverse=True)
    distinct, labels = list(numbers), {OWNER: owner_of_thread[paths.thread]}
    frames = [distinct[each] for each in used.tolist()]
    return Paths(frame, np.full_like(frame, NONE), paths.parent, paths.metrics, labels, frames=frames).merged()[0]


def shallow(paths: Paths) -> Paths:
    """For formats that spell out every stack, which would grow with the square of the depth.

    Frames below DEEPEST become children of a folded frame. Each procedure's own figures stay exact.
    """
    depth = depths(paths.parent)
    deep = np.flatnonzero(depth >= DEEPEST)
    if not len(deep):
        return paths
    anchors, fold = np.unique(nearest(paths.parent, depth < DEEPEST)[deep], return_inverse=True)
    whole = paths.extended(np.full(len(anchors), len(paths.frames)), paths.thread[anchors], anchors)
    whole.parent[deep], whole.frames = len(paths) + fold, [*paths.frames, Frame(FOLDED_PATHS)]
    return whole


def with_folded_procedures(paths: Paths, collection: Collection) -> Paths:
    """For formats that add up by procedure. Moves the figures that are still in folded paths to their procedures.

    These go below one more folded root, whose own figures are negative and cancel those of the other folded rows.
    """
    table, rows = collection.procedures, np.flatnonzero(folded_rows(collection)[1] > 1)
    if not len(rows):
        return paths
    numbers = {frame: number for number, frame in enumerate(paths.frames)}
    symbols = (FOLDED_PATHS, *(collection.symbols[symbol] for symbol in table.location[rows].tolist()))
    frame = np.array([numbers.setdefault(Frame(symbol), len(numbers)) for symbol in symbols], np.int64)
    whole = paths.extended(frame, np.full_like(frame, NONE), np.append(NONE, np.full(len(rows), len(paths))))
    for name in whole.metrics.keys() & table.metrics.keys():
        whole[name][len(paths) :] = np.append(-paths[name][paths.location == frame[0]].sum(), table[name][rows])
    whole.frames = list(numbers)
    return whole
