"""Groups equal keys, several times faster than an indirect sort does."""

import numpy as np
from numpy.typing import NDArray

from pex.model.columns import Column, Mask

Keys = NDArray[np.uint64]
_ODD = np.uint64(0x9E37_79B9_7F4A_7C15)


def mixed(first: Column, *others: Column) -> Keys:
    """One key for each distinct row, spread evenly over 64 bits."""
    keys = first.astype(np.uint64) * _ODD
    for column in others:
        keys ^= keys >> np.uint64(29)
        keys += column.view(np.uint64)
        keys *= _ODD
    return keys


def runs(keys: Keys) -> tuple[Column, Mask]:
    """A stable order of ascending keys, and in that order whether each row starts a run of equal ones.

    Each row's number takes the place of its key's low bits, so a plain sort does it unless two keys differ only there.
    """
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    tagged = keys & ~low | np.arange(len(keys), dtype=np.uint64)
    tagged.sort()
    order = (tagged & low).view(np.int64)
    ordered = keys[order]
    if (ordered[1:] < ordered[:-1]).any():
        order = np.argsort(keys, kind="stable")
        ordered = keys[order]
    starts = np.ones(len(keys), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return order, starts
