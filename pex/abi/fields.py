"""The fields of the shared structures, for code that handles many at once."""

import struct
from ctypes import Array, Structure
from typing import Any

from pex.abi.session import FileIo

FILE_IO = tuple(field[0] for field in FileIo._fields_)
FIGURES = ("elapsed", "wait", *FILE_IO, "disk_bytes", "faults")
"""The numbers of `Figures` in order, by the names of their metrics."""


def packer(structure: type[Structure]) -> struct.Struct:
    """Makes its bytes several times sooner than it does itself. An array is given as bytes."""
    kinds: list[Any] = [field[1] for field in structure._fields_]
    return struct.Struct("".join(f"{kind._length_}s" if issubclass(kind, Array) else kind._type_ for kind in kinds))
