"""The name of a piece of code."""

from dataclasses import dataclass
from enum import IntEnum


class SymbolKind(IntEnum):
    """The numbers are stored in collections."""

    PYTHON = 1
    BUILTIN = 2
    """A C function that Python called."""
    NATIVE = 3
    FOLDED = 4
    """Stands for the call paths that the tree had no room for. Their procedures are in `Collection.procedures`."""
    OTHER = 5
    """Stands for the procedures that there was no room even to name."""


@dataclass(frozen=True)
class Symbol:
    """Text is as the program had it: bytes that are not UTF-8 appear as surrogate escapes."""

    kind: SymbolKind
    program: str
    """The executable, shared object, top-level Python package or script."""
    module: str
    """The source file or Python module."""
    procedure: str
    file: str | None = None
    line: int | None = None


FOLDED_PATHS = Symbol(SymbolKind.FOLDED, "", "", "(folded paths)")
OTHER_PROCEDURES = Symbol(SymbolKind.OTHER, "", "", "(other procedures)")
