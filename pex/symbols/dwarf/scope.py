"""What debug data says of an address, whichever compiler wrote it."""

from typing import NamedTuple, Protocol


class Scope(NamedTuple):
    """A function, and the statement that it is at."""

    symbol: str
    file: str
    line: int
    """0 for code that belongs to no statement."""


class Lines(Protocol):
    def scopes(self, address: int) -> list[Scope]:
        """The function that holds the address, then each that is inlined there. Empty if nothing is known."""
