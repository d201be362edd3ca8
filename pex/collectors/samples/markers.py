"""The rows of a profile's stacks that are no frames: the starts of tasks, and requests."""

import numpy as np

from pex.collectors.samples.reshaping import pass_over
from pex.model.collection import Collection
from pex.model.columns import NONE, Mask
from pex.model.forest import nearest_above, of_parent
from pex.model.metrics import STARTS_TASK
from pex.model.numbering import Numbering
from pex.model.samples.code import Location
from pex.model.samples.profile import Profile
from pex.model.symbol import Symbol, SymbolKind


def label_tasks(profile: Profile, is_marker: Mask) -> None:
    """A marker lies above a task's first frame, and gives way to a label on that."""
    if is_marker.any():
        profile.stacks.labels[STARTS_TASK.name] = of_parent(profile.stacks.parent, is_marker).astype(np.int64)
        pass_over(profile, is_marker)


def add_requests(collection: Collection, profile: Profile, is_named: Mask) -> None:
    """Puts a request's row above each outermost row of a procedure whose calls are requests."""
    stacks = profile.stacks
    is_first = is_named & (nearest_above(stacks.parent, is_named) == NONE)
    number_of, of_request = Numbering(collection.symbols), np.full(len(profile.locations), NONE)
    numbers = Numbering(profile.locations)
    for location in np.unique(stacks.location[is_first]).tolist():
        called = collection.symbols[profile.locations[location].symbol]
        symbol = number_of(Symbol(SymbolKind.REQUEST, called.program, called.module, called.procedure))
        of_request[location] = numbers(Location(symbol, is_system=True))
    origin = np.repeat(np.arange(len(stacks)), 1 + is_first)
    row = np.append(np.cumsum(1 + is_first) - 1, NONE)
    location, parent = stacks.location[origin], row[stacks.parent[origin]]
    added = row[:-1][is_first] - 1
    location[added], parent[added + 1] = of_request[location[added]], added
    rebuilt = stacks.rebuilt(origin, location, parent, row[:-1])
    for label in rebuilt.labels.values():
        label[added + 1] = 0
    profile.replace_stacks(rebuilt, row[:-1])
