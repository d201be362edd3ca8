"""What sort of code each of a profile's locations is."""

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import Column, Mask
from pex.model.samples.profile import Profile
from pex.model.symbol import SymbolKind


def symbols_of(profile: Profile) -> Column:
    return np.array([location.symbol for location in profile.locations], np.int64)


def of_kind(collection: Collection, profile: Profile, *kinds: SymbolKind) -> Mask:
    return np.array([symbol.kind in kinds for symbol in collection.symbols], bool)[symbols_of(profile)]


def in_system(collection: Collection, profile: Profile) -> Mask:
    """System code, the kernel and misses: what can be charged back."""
    flagged: Mask = np.array([location.is_system for location in profile.locations], bool)
    flagged |= of_kind(collection, profile, SymbolKind.KERNEL, SymbolKind.MISSED)
    return flagged


def in_application(collection: Collection, profile: Profile) -> Mask:
    """What can be charged. Code that could not be told is neither this nor the system's."""
    return ~in_system(collection, profile) & ~of_kind(collection, profile, SymbolKind.UNKNOWN)
