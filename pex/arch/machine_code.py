"""Machine code as every architecture's decoder describes it: sections and functions."""

from array import array
from bisect import bisect_right
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

_address_of = attrgetter("address")


class Section(NamedTuple):
    name: str
    address: int
    data: bytes

    @property
    def end(self) -> int:
        return self.address + len(self.data)

    def text_at(self, address: int) -> str:
        """The C string at an address. Empty if the address is outside the section."""
        start = address - self.address
        return self.data[start : self.data.find(b"\0", start)].decode("utf-8", "surrogateescape") if start >= 0 else ""


@dataclass(eq=False, slots=True)
class Function:
    address: int
    size: int
    section: Section
    is_entry: bool = True
    """False for a cold part, which its function jumps to and is charged for."""
    symbol: str = ""
    is_local: bool = True
    source: str = ""
    room: int = 0
    """The size with any padding, up to the next symbol."""
    traits: int = 0
    """The flags of abi/instructions.h. Building the branch graph sets them."""

    @property
    def end(self) -> int:
        return self.address + self.size

    def code(self, size: int, offset: int = 0) -> bytes:
        start = self.address + offset - self.section.address
        return self.section.data[start : start + size]


def function_at(address: int, functions: list[Function]) -> Function | None:
    """`functions` are in order of address."""
    index = bisect_right(functions, address, key=_address_of) - 1
    return functions[index] if index >= 0 and address < functions[index].end else None


class ConstantStore(NamedTuple):
    """An instruction that writes a 32-bit constant at an offset from a register."""

    address: int
    value: int
    offset: int


@dataclass(slots=True)
class AddressSet:
    origin: int
    bits: "array[int]"
    """Bytes, with a bit for each address from the origin on."""

    def __contains__(self, address: int) -> bool:
        return self.any_in(address, address + 1)

    def any_in(self, start: int, end: int) -> bool:
        first, last = max(start - self.origin, 0), max(end - self.origin, 0)
        window = int.from_bytes(self.bits[first // 8 : last // 8 + 1], "little")
        return bool(window >> first % 8 & (1 << last - first) - 1)
