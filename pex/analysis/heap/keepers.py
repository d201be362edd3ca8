"""Finds the caller for whom a statement's memory stays live, where the statement's other callers free theirs."""

from os.path import basename

import numpy as np

from pex.analysis.heap.selection import HeapSelection
from pex.analysis.listing.rows import Field
from pex.analysis.samples.regions import Region
from pex.model.columns import NONE, Column, sum_by
from pex.runtimes.languages import abridged, language_of

_NOTABLE_SHARE = 0.05
"""Only rows that hold this share are looked into."""
_FREEING = 0.25
"""A caller frees if the part of its bytes that is held is at most this share of that of the caller that holds most."""
_LEAST_FREED = 0.05
"""The callers that free must have asked for this share of the row's bytes."""
_LEAST_SAMPLES = 8
"""In a sampled heap, they would hold this many samples if they were like the others, so chance is ruled out."""
_MOST_NAMED, _NAMED_SHARE = 2, 0.75


def keeper_field(selection: HeapSelection, key: Column, keys: Column, held: Column) -> Field:
    """For each of `keys`, the callers as `procedure:line`, or None. `key` and `held` are by row of the stacks."""
    stacks, names = selection.stacks, dict[int, str]()
    statement = np.append(selection.regions.at("statement")[stacks.location], NONE)
    parent, asked = np.append(stacks.parent, NONE), np.maximum(stacks["bytes"], held)
    members = np.flatnonzero((key != NONE) & (asked > 0))
    present, group = np.unique(key[members], return_inverse=True)
    sums = sum_by(group, held[members], len(present))
    for number in np.flatnonzero(sums >= max(1, _NOTABLE_SHARE * sums.sum())).tolist():
        rows = members[group == number]
        found = _keepers(parent, statement, rows, held[rows], asked[rows], selection.heap.sample_bytes)
        names[int(present[number])] = ", ".join(_named(selection.regions.entries[each]) for each in found)
    return Field.of([names.get(each) or None for each in keys.tolist()])


def _keepers(parent: Column, statement: Column, rows: Column, held: Column, asked: Column, every: int) -> list[int]:
    """Climbs the paths that hold most, and chooses the level at which most freed bytes part from them."""
    best, most_freed, enough = list[int](), _LEAST_FREED * asked.sum(), _NAMED_SHARE * held.sum()
    while True:
        rows = parent[rows]
        callers, caller = np.unique(statement[rows], return_inverse=True)
        holds, asks = (sum_by(caller, each, len(callers)) for each in (held, asked))
        order = np.argsort(-holds, kind="stable")
        named = order[: int(np.searchsorted(np.cumsum(holds[order]), enough)) + 1]
        if len(named) > _MOST_NAMED or NONE in callers[named]:
            return best
        kept = holds / asks
        frees = kept <= _FREEING * kept[order[0]]
        frees[named] = False
        if (freed := asks[frees].sum()) >= most_freed and freed * kept[order[0]] >= _LEAST_SAMPLES * every:
            best, most_freed = callers[named].tolist(), freed
        stays = np.isin(caller, named)
        rows, held, asked = rows[stays], held[stays], asked[stays]


def _named(caller: Region) -> str:
    language = language_of(caller.kind)
    name = abridged(language.short_name(caller.procedure or "?"))
    if name in language.module_bodies and caller.file:
        name = basename(caller.file)
    return f"{name}:{caller.line}" if caller.line else name
