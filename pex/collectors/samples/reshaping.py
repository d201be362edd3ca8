"""Changing a profile's stacks, row by row, with its timed samples and system calls following."""

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask
from pex.model.forest import nearest, nearest_above, rows_by_depth
from pex.model.samples.profile import Profile


def move_samples(profile: Profile, target: Column) -> None:
    """Gives each row's samples to its target, or drops them if that is NONE. Rows that lead to none then go."""
    stacks = profile.stacks
    needed = np.zeros(len(stacks) + 1, bool)  # The spare last entry is what NONE looks up.
    needed[target[stacks.has_figures()]] = True
    needed[target[profile.system_calls.stack]] = True
    for rows in reversed(list(rows_by_depth(stacks.parent))):
        needed[stacks.parent[rows[needed[rows]]]] = True
    needed[NONE] = False
    kept, number = np.flatnonzero(needed), np.where(needed, np.cumsum(needed) - 1, NONE)
    pruned = stacks.rebuilt(kept, stacks.location[kept], number[stacks.parent[kept]], number[target])
    profile.replace_stacks(pruned, number[target])


def keep_only(profile: Profile, wanted: Mask) -> None:
    """The other samples are as if they had not been taken."""
    before = int(profile.stacks["samples"].sum())
    move_samples(profile, np.where(wanted, np.arange(len(wanted)), NONE))
    if (after := int(profile.stacks["samples"].sum())) < before:
        profile.readings = -(-profile.readings * after // before)
        profile.cpu_ns = profile.cpu_ns and profile.cpu_ns * after // before


def pass_over(profile: Profile, unwanted: Mask) -> None:
    """Takes these frames out of their stacks. Their own samples go to their callers, if they have any."""
    stacks = profile.stacks
    stacks.parent, heir = nearest_above(stacks.parent, ~unwanted), nearest(stacks.parent, ~unwanted)
    move_samples(profile, heir)


def forget_unused(collection: Collection, profile: Profile) -> None:
    """Drops the locations on no stack, with their symbols and extents. The symbols of calls keep their numbers."""
    used, profile.stacks.location = np.unique(profile.stacks.location, return_inverse=True)
    profile.locations = [profile.locations[location] for location in used.tolist()]
    last_counted = max(int(table.location.max(initial=NONE)) for table in (collection.tree, collection.procedures))
    last_counted = max([last_counted, *(max(row.caller, row.request) for row in collection.sql)])
    kept = dict.fromkeys([*range(last_counted + 1), *(location.symbol for location in profile.locations)])
    collection.symbols = [collection.symbols[symbol] for symbol in kept]
    profile.keep_symbols(kept)
