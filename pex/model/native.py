"""How much of each native executable and library was hooked."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NativeObject:
    program: str
    path: str
    build_id: str
    """In hexadecimal. Empty if it has none."""
    patchable: int
    """How many of its functions can be hooked. `pgm` may have chosen fewer."""


@dataclass(frozen=True)
class SkippedFunction:
    """A function that cannot be patched safely. Its calls are not counted, and its figures are its caller's."""

    object: int
    """The index in `Collection.objects`."""
    procedure: str
    address: int
    """In the object's file, as a disassembler shows it."""
    reason: str
