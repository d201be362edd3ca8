"""The native images of a profile: their sampled addresses, and their files."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from pex.arch.current import machine
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.samples.code import Image
from pex.model.samples.located import LocatedStacks
from pex.model.samples.profile import Profile
from pex.model.symbol import SymbolKind
from pex.symbols.elf.debug_file import find_debug_file
from pex.symbols.elf.file import MALFORMED, Elf
from pex.symbols.source.files import reader_of_build
from pex.symbols.source.symbolize import Build, symbolize
from pex.symbols.source.symbolized import Symbolized, by_offset

UNREADABLE = (OSError, MemoryError, *MALFORMED)


def addresses_by_image(code: LocatedStacks, locations: Sequence[int] | None = None) -> dict[int, set[int]]:
    addresses: dict[int, set[int]] = defaultdict(set)
    for location in code.locations if locations is None else (code.locations[number] for number in locations):
        if location.image is not None and location.address is not None:
            addresses[location.image].add(location.address)
    return addresses


def leaf_locations(collection: Collection, profile: Profile) -> list[int]:
    """The locations at which an instruction begins: a thread ran or waited there, or entered the kernel."""
    stacks = profile.stacks
    kernel = profile.rows_where(lambda at: at.image is None and collection.symbols[at.symbol].kind is SymbolKind.KERNEL)
    entered = stacks.parent[kernel]
    sampled = np.flatnonzero(stacks.has_figures())
    rows = np.concatenate([sampled, entered[entered != NONE], profile.system_calls.stack])
    return list(np.flatnonzero(np.bincount(stacks.location[rows])).tolist())


def open_build(
    path: Path, folder: Path | None, may_read: Callable[[Path], bool], source_paths: Sequence[Path] = ()
) -> Build:
    """Opens a program with its debug file, or raises one of `UNREADABLE`."""
    elf = Elf(path)
    debug = find_debug_file(elf, folder)
    built_ns = max(min(file.path.stat().st_mtime_ns for file in (elf, debug) if file), 0)
    return Build(elf, debug, built_ns, reader_of_build(built_ns, may_read, source_paths))


def identified(image: Image, elf: Elf) -> Image:
    first, last = (elf.code[0].address, elf.code[-1].end - 1) if elf.code else (None, None)
    if any(section.end >= 2**62 for section in elf.code) or (last or 0) < 0:
        raise ValueError("its code lies beyond all addresses")
    return replace(image, build_id=elf.build_id, code_hash=elf.code_hash, address_from=first, address_to=last)


def symbolize_despite_damage(
    image: Image, build: Build, addresses: set[int], leaves: set[int], *, is_indexed: bool
) -> Symbolized:
    """Damaged debug data leaves the names, and a damaged symbol table leaves the addresses."""
    with suppress(*UNREADABLE):
        return symbolize(image, build, addresses, leaves, is_indexed=is_indexed)
    with suppress(*UNREADABLE):
        symbolized = symbolize(image, replace(build, debug=None), addresses, leaves, is_indexed=False)
        return replace(symbolized, why_no_source=damaged(image))
    return by_offset(image.program, addresses, damaged(image))


def damaged(image: Image) -> str:
    return f"{image.program} is damaged, or is not an {machine.TITLE} ELF file that pex can read. Rebuild it with -g."


def replaced(image: Image) -> str:
    return (
        f"{image.program} was replaced or deleted before it could be read. Leave it in place as it runs, "
        "or give pex report a --map of that build and --ignore-mismatch."
    )
