"""Letting the instructions of a stretch of code share one counter."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace

import numpy as np

from pex.model.columns import Mask, sum_by
from pex.model.forest import rows_by_depth
from pex.model.samples.profile import Profile


def merge_into_panes(profile: Profile, rows: Mask, size: int) -> None:
    """A pane is cut where a procedure begins or ends, and has the statement of its busiest instruction.

    A row that is only a caller keeps its address, so that what is charged back reaches the statement that called.
    """
    locations, stacks = profile.locations, profile.stacks
    is_inlined = profile.rows_where(lambda location: location.is_inlined)
    is_counter = stacks.has_figures()
    for level in reversed(list(rows_by_depth(stacks.parent))):
        is_counter[stacks.parent[level[is_counter[level] & is_inlined[level]]]] = True
    rows = rows & is_counter
    counts, edges = sum_by(stacks.location, stacks["samples"], len(locations)), _procedure_edges(profile)
    pane_of, panes = np.arange(len(locations)), dict[tuple[int, int | None, int, bool], int]()
    for number in sorted(np.unique(stacks.location[rows]).tolist(), key=lambda number: -counts[number]):
        location = locations[number]
        if location.address is None or location.image is None:
            continue
        start, own = location.address // size * size, edges[profile.images[location.image].program]
        at = bisect_right(own, location.address)
        first, end = max([start, *own[max(0, at - 1) : at]]), min([start + size, *own[at : at + 1]])
        key = location.symbol, location.image, first, location.is_inlined
        if key not in panes:
            panes[key] = len(locations)
            locations.append(replace(location, address=first, size=end - first, instruction=""))
        pane_of[number] = panes[key]
    stacks.location = np.where(rows, pane_of[stacks.location], stacks.location)


def _procedure_edges(profile: Profile) -> dict[str, list[int]]:
    """By program, in order."""
    edges = defaultdict[str, list[int]](list)
    for extent in profile.extents:
        if extent.symbol is not None and extent.address_from is not None and extent.address_to is not None:
            edges[extent.program] += extent.address_from, extent.address_to + 1
    for own in edges.values():
        own.sort()
    return edges
