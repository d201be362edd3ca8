"""Reshapes gathered paths to suit a format."""

import numpy as np

from pex.analysis.paths.gather import Frame, Paths, folded_rows
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, group_ids, sum_by
from pex.model.forest import depths, nearest, over_subtrees, path_ids
from pex.model.symbol import FOLDED_PATHS

DEEPEST = 1024
"""More than Python's own limit on recursion."""


def merged(paths: Paths, owner_of_thread: Column, frames: list[Frame] | None = None) -> Paths:
    """One row for each owner and path that has a figure on or below it. `thread` then holds the owner.

    `frames` stand in for the paths' own, so that those which are to count as one can be made equal.
    """
    paths = _with_figures(paths)
    numbers: dict[Frame, int] = {}
    number = np.array([numbers.setdefault(frame, len(numbers)) for frame in frames or paths.frames], np.int64)
    used, frame = np.unique(number[paths.frame], return_inverse=True)
    owner, distinct = owner_of_thread[paths.thread], list(numbers)
    group, kept, parent = path_ids(paths.parent, group_ids(owner, frame)[0])
    inline = {name: sum_by(group, column, len(kept)) for name, column in paths.inline.items()}
    return Paths([distinct[each] for each in used.tolist()], frame[kept], parent, owner[kept], inline)


def shallow(paths: Paths) -> Paths:
    """For formats that spell out every stack, which would grow with the square of the depth.

    Frames below DEEPEST become children of a folded frame. Each procedure's own figures stay exact.
    """
    depth = depths(paths.parent)
    deep = np.flatnonzero(depth >= DEEPEST)
    if not len(deep):
        return paths
    anchors, fold = np.unique(nearest(paths.parent, depth < DEEPEST)[deep], return_inverse=True)
    parent = paths.parent.copy()
    parent[deep] = len(paths) + fold
    return Paths(
        frames=[*paths.frames, Frame(FOLDED_PATHS)],
        frame=np.append(paths.frame, np.full(len(anchors), len(paths.frames))),
        parent=np.append(parent, anchors),
        thread=np.append(paths.thread, paths.thread[anchors]),
        inline={name: np.pad(column, (0, len(anchors))) for name, column in paths.inline.items()},
    )


def with_folded_procedures(paths: Paths, collection: Collection) -> Paths:
    """For formats that add up by procedure. Moves the figures that are still in folded paths to their procedures.

    These go below one more folded root, whose own figures are negative and cancel those of the other folded rows.
    """
    table, rows = collection.procedures, np.flatnonzero(folded_rows(collection)[1] > 1)
    if not len(rows):
        return paths
    numbers = {frame: number for number, frame in enumerate(paths.frames)}
    symbols = (FOLDED_PATHS, *(collection.symbols[symbol] for symbol in table.symbol[rows].tolist()))
    frame = np.array([numbers.setdefault(Frame(symbol), len(numbers)) for symbol in symbols], np.int64)
    figures, nothing = {**table.inline, "calls": table.calls}, np.zeros(len(table), np.int64)
    is_folded, inline = paths.frame == frame[0], {}
    for name, column in paths.inline.items():
        moved = figures.get(name, nothing)[rows]
        inline[name] = np.concatenate([column, [-column[is_folded].sum() if name in figures else 0], moved])
    return Paths(
        frames=list(numbers),
        frame=np.append(paths.frame, frame),
        parent=np.concatenate([paths.parent, [NONE], np.full(len(rows), len(paths))]),
        thread=np.pad(paths.thread, (0, len(frame))),
        inline=inline,
    )


def _with_figures(paths: Paths) -> Paths:
    has_own = np.any([column != 0 for column in paths.inline.values()], axis=0).astype(np.int64)
    return paths.take(np.flatnonzero(over_subtrees(paths.parent, has_own)))
