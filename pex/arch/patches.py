"""Patches as every architecture describes them: instructions that have been moved, and probes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pex.abi.plan import HookKind


class CannotMove(Exception):
    """Instructions cannot make room for a jump. The message gives the report the reason."""


@dataclass(slots=True)
class Moved:
    """Code that does what the displaced instructions did, and then goes on in the function."""

    code: bytearray = field(default_factory=bytearray)
    references: list[tuple[int, int, int]] = field(default_factory=list)
    """For each 32-bit displacement: its offset, the offset that it counts from, and the address that it means."""
    import_jump: tuple[int, int] | None = None
    """The offset of a jump's displacement, and the slot of the import whose hook the jump is to reach."""
    displaced: int = 0
    has_call: bool = False

    def refer(self, before: bytes, target: int, after: bytes = b"") -> "Moved":
        """Adds code that ends with one instruction's displacement, and any immediate that follows it."""
        offset = len(self.code) + len(before)
        self.code += before + bytes(4) + after
        self.references.append((offset, len(self.code), target))
        return self


class Probe(NamedTuple):
    """A hook in the middle of a function, with the code that runs before it and after it."""

    address: int
    original: bytes
    kind: HookKind
    before: Moved
    after: Moved
