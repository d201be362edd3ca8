"""Operations added up by thread, procedure, kind and object, in memory that grows only with the distinct ones."""

from collections.abc import Sequence

import numpy as np

from pex.analysis.events.selection import Selection
from pex.analysis.events.sorting import mixed, runs
from pex.model.columns import NONE, Column, Figures, empty_column, group_ids
from pex.model.events.kinds import EventKind
from pex.model.stacks import StackTable

_KEYS = ("stack", "kind", "object", "address")
_FIGURES = ("count", "duration", "longest", "bytes", "errors", "unfinished")


def tally(selection: Selection, kinds: Sequence[EventKind], *, by_address: bool, apart: Column | int = 0) -> StackTable:
    """A table of roots, with `_KEYS` as its labels. One stack stands for all with the same thread and procedure, and
    the same number in `apart`."""
    parts = [dict.fromkeys((*_KEYS, *_FIGURES), empty_column())]
    stacks, pending = selection.trace.stacks, 0
    alike, first = group_ids(
        group_ids(stacks.thread, np.zeros_like(stacks.thread) + apart)[0],
        2 * selection.requester + selection.selected_stacks,
    )
    standing_for = first[alike]
    for events in selection.in_window(kinds, selection.window):
        events.stack = standing_for[events.stack]
        what = (events.stack << 32) + (events.object << 8) + events.kind
        order, is_start = runs(mixed(what, events.address) if by_address else mixed(what))
        starts, duration = np.flatnonzero(is_start), events.duration_ns[order]
        part = {name: getattr(events, name)[order[starts]] for name in _KEYS}
        part["address"] = part["address"] if by_address else np.full(len(starts), NONE)
        part["count"] = np.diff(starts, append=len(order))
        part["unfinished"] = np.add.reduceat(duration == NONE, starts, dtype=np.int64)
        part["duration"] = np.add.reduceat(duration, starts) - NONE * part["unfinished"]
        part["longest"] = np.maximum.reduceat(duration, starts)
        part["bytes"] = np.add.reduceat(np.maximum(events.bytes, 0)[order], starts)
        part["errors"] = np.add.reduceat((events.value > 0)[order], starts, dtype=np.int64)
        parts.append(part)
        if (pending := pending + len(starts)) > max(1 << 16, 2 * len(parts[0]["kind"])):
            parts, pending = [_merged(parts)], 0
    whole = _merged(parts)
    stack, metrics, labels = whole["stack"], *({name: whole[name] for name in names} for names in (_FIGURES, _KEYS))
    table = StackTable(selection.requester[stack], stacks.thread[stack], np.full(len(stack), NONE), metrics, labels)
    return table.take(np.flatnonzero(selection.selected_stacks[stack]))


def _merged(parts: list[Figures]) -> Figures:
    whole = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    order, is_start = runs(mixed(*(whole[name] for name in _KEYS)))
    starts = np.flatnonzero(is_start)
    return {
        **{name: whole[name][order[starts]] for name in _KEYS},
        **{
            name: (np.maximum if name == "longest" else np.add).reduceat(whole[name][order], starts)
            for name in _FIGURES
        },
    }
