"""Machine code as every architecture's decoder describes it: sections, functions, instructions and branches."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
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

    @property
    def end(self) -> int:
        return self.address + self.size

    def code(self, size: int) -> bytes:
        start = self.address - self.section.address
        return self.section.data[start : start + size]


def function_at(address: int, functions: list[Function]) -> Function | None:
    """`functions` are in order of address."""
    index = bisect_right(functions, address, key=_address_of) - 1
    return functions[index] if index >= 0 and address < functions[index].end else None


class Instruction(NamedTuple):
    address: int
    size: int
    target: int
    """Where a direct call or jump leads, or 0."""
    slot: int
    """The address of the pointer that an indirect call or jump follows, or 0."""


class ConstantStore(NamedTuple):
    """An instruction that writes a 32-bit constant at an offset from a register."""

    address: int
    value: int
    offset: int


class ImportUse(NamedTuple):
    """A call or jump through a GOT slot, or a load of the slot into a register that is then called."""

    address: int
    slot: int
    code: bytes
    function: Function | None
    """None in the PLT."""


@dataclass
class BranchGraph:
    """The direct branches of one object, and its uses of imports."""

    callers: dict[int, list[Function]] = field(default_factory=lambda: defaultdict(list))
    """By target: the functions that call it, or jump to it from outside."""
    jumpers: dict[int, list[Function]] = field(default_factory=lambda: defaultdict(list))
    """By target: the functions that jump to it from outside."""
    called: set[int] = field(default_factory=set)
    targets: set[int] = field(default_factory=set)
    """The target of every branch."""
    looping: set[Function] = field(default_factory=set)
    """The functions that jump back to their own first instruction."""
    branched_to: set[int] = field(default_factory=set)
    """The targets of conditional branches that leave their function."""
    rejoining: set[Function] = field(default_factory=set)
    """The functions that jump into the middle of another."""
    import_uses: list[ImportUse] = field(default_factory=list)
