"""What sort of code each of the locations of a profile or a heap is."""

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import Column, Mask
from pex.model.samples.located import LocatedStacks
from pex.model.symbol import SymbolKind


def symbols_of(located: LocatedStacks) -> Column:
    return np.array([location.symbol for location in located.locations], np.int64)


def of_kind(collection: Collection, located: LocatedStacks, *kinds: SymbolKind) -> Mask:
    return np.array([symbol.kind in kinds for symbol in collection.symbols], bool)[symbols_of(located)]


def in_system(collection: Collection, located: LocatedStacks) -> Mask:
    """System code, the kernel and misses: what can be charged back."""
    flagged: Mask = np.array([location.is_system for location in located.locations], bool)
    flagged |= of_kind(collection, located, SymbolKind.KERNEL, SymbolKind.MISSED)
    return flagged


def in_application(collection: Collection, located: LocatedStacks) -> Mask:
    """What can be charged. Code that could not be told is neither this nor the system's."""
    return ~in_system(collection, located) & ~of_kind(collection, located, SymbolKind.UNKNOWN)
