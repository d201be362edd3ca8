"""The name of a piece of code."""

from dataclasses import dataclass, field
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
    KERNEL = 6
    """Stands for time in the kernel. It lies below the code that entered the kernel, if that is known."""
    MISSED = 7
    """Stands for samples outside the code that `pgm` selects."""
    UNKNOWN = 8
    """Stands for code that could not be told: see the symbols of this kind below."""
    SYSTEM = 9
    """From z/OS, like all up to CALL. The name is in `procedure`."""
    JOB = 10
    STEP = 11
    """A step's `module` is its job's name."""
    PROGRAM = 12
    CONNECTION = 13
    """A connection to MQ. Its `module` is its channel, if any."""
    QUEUE = 14
    """A queue's `module` is its queue manager."""
    CALL = 15
    REQUEST = 16
    """A frame above the call that served a request. The request's name is in `procedure`."""
    STATEMENT = 17
    """A frame below the caller of an SQL statement. The statement is in `procedure`."""

    @property
    def is_named_frame(self) -> bool:
        """Whether it is a frame that the agent put among the program's own, to name the work done there."""
        return self in (SymbolKind.REQUEST, SymbolKind.STATEMENT)

    @property
    def is_group(self) -> bool:
        """Whether it only groups the rows below it, and is never called. Its `calls_made` are all their calls."""
        return not self.is_code and self not in (SymbolKind.PROGRAM, SymbolKind.CALL)

    @property
    def is_function(self) -> bool:
        """Whether it is a function of some runtime, and so can match a `pgm` pattern."""
        return self in (SymbolKind.PYTHON, SymbolKind.BUILTIN, SymbolKind.NATIVE)

    @property
    def is_code(self) -> bool:
        """False for the kinds that accounting records name, which have no file, line or address."""
        return not SymbolKind.SYSTEM <= self <= SymbolKind.CALL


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
    reads_queue: bool = field(default=False, compare=False)
    """Its source takes items from a queue, and takes no lock. This is set only where hooks saw it wait for a lock."""


FOLDED_PATHS = Symbol(SymbolKind.FOLDED, "", "", "(folded paths)")
OTHER_PROCEDURES = Symbol(SymbolKind.OTHER, "", "", "(other procedures)")
OTHER_REQUESTS = Symbol(SymbolKind.REQUEST, "", "", "(other requests)")
NOT_SELECTED = Symbol(SymbolKind.UNKNOWN, "", "", "(not selected)")
"""A procedure that `pgm` leaves out, and that was counted only to follow requests. It has no figures."""
KERNEL = Symbol(SymbolKind.KERNEL, "[kernel]", "[kernel]", "(kernel)")
MISSES = Symbol(SymbolKind.MISSED, "", "", "(misses)")
UNSEEN = Symbol(SymbolKind.UNKNOWN, "", "", "(not seen)")
"""The thread's state is known, but its stack could not be read."""
OUTER_FRAMES = Symbol(SymbolKind.UNKNOWN, "", "", "(outer frames)")
"""The root of a stack that was too deep, could not be unwound to its end, or found no room."""
NO_PROCEDURE = Symbol(SymbolKind.UNKNOWN, "", "", "")
"""What allocated when no procedure was on the stack, as at a program's start."""
GENERATED = Symbol(SymbolKind.UNKNOWN, "[anonymous]", "[anonymous]", "(generated code)")
"""Code that belongs to no file, such as a just-in-time compiler's."""
