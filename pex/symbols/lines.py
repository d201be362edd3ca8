"""Source files and lines, from DWARF."""

from collections.abc import Iterable
from typing import Any

from symbolic.debuginfo import Archive
from symbolic.exceptions import SymbolicError

from pex.symbols.elf import Elf


def source_lines(elf: Elf, addresses: Iterable[int]) -> dict[int, tuple[str, int]]:
    """Where the code at each address is in the function that holds it, past any inlining. Unknown ones are absent."""
    if not elf.has_section(".debug_info"):
        return {}
    try:
        table: Any = next(iter(Archive.open(str(elf.path)).iter_objects())).make_symcache()
    except (SymbolicError, UnicodeError):
        return {}
    first = elf.first_address
    outermost = ((address, found[-1]) for address in addresses if (found := table.lookup(address - first)))
    return {address: (place.full_path, place.line) for address, place in outermost if place.full_path and place.line}
