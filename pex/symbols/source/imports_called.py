"""Putting back on a stack the library function that the application called, where that left no frame.

`qsort` ends with a jump to `qsort_r`, and `memcpy` stands for one of several routines that may have no names at all.
The call in the application says which function it was.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import numpy as np

from pex.arch.current import decoding
from pex.model.columns import NONE, Column
from pex.model.samples.code import Location
from pex.model.samples.located import LocatedStacks
from pex.symbols.elf.file import MALFORMED, Elf
from pex.symbols.elf.plt import import_called


def restore_imports_called(code: LocatedStacks, files: Mapping[int, Elf]) -> dict[int, dict[int, str]]:
    """Runs before locations are named. Returns, by image and address, the names of the IFUNCs that it added."""
    stacks, locations = code.stacks, code.locations
    image = np.array([location.image if location.image in files else NONE for location in locations], np.int64)
    is_own = np.array([number != NONE and not code.images[number].is_system for number in image.tolist()], bool)
    above = stacks.location[stacks.parent]
    crosses = (stacks.parent != NONE) & is_own[above] & (image[stacks.location] != NONE)
    rows = np.flatnonzero(crosses & (image[stacks.location] != image[above]))
    called = cache(lambda number, address: _import_called_at(files[number], address))
    versions = cache(lambda number, name: files[number].symbol_tables[1].definitions(name))
    indirect, added = defaultdict[int, dict[int, str]](dict), dict[Location, int]()

    @cache
    def between(caller: int, callee: int) -> int:
        number, address = int(image[callee]), locations[callee].address or 0
        with suppress(*MALFORMED):
            name = called(int(image[caller]), locations[caller].address)
            found = versions(number, name) if name else []
            if found and not any(start <= address < start + size for start, size in found):
                start, size = min(found, key=lambda version: version[1])
                if not size:
                    indirect[number][start] = name
                return added.setdefault(Location(-1, image=number, address=start), len(locations) + len(added))
        return NONE

    missing = np.full(len(stacks), NONE)
    missing[rows] = [between(*pair) for pair in zip(above[rows].tolist(), stacks.location[rows].tolist(), strict=True)]
    if added:
        locations += added
        _insert_above(code, missing)
    return indirect


def _import_called_at(elf: Elf, last_byte: int) -> str:
    call = decoding.call_before(elf.bytes_at, last_byte + 1)
    return import_called(elf, call) if call else ""


def _insert_above(code: LocatedStacks, missing: Column) -> None:
    """`missing` has, for each row, the location that belongs between it and its parent, or NONE."""
    old, counts = code.stacks, 1 + (missing != NONE)
    origin, moved = np.repeat(np.arange(len(old)), counts), np.cumsum(counts) - 1
    location, parent = missing[origin], np.append(moved, NONE)[old.parent[origin]]
    location[moved] = old.location
    parent[moved] = np.where(missing != NONE, moved - 1, parent[moved])
    code.replace_stacks(old.rebuilt(origin, location, parent, moved), moved)
