"""Taking structures, numbers and texts from files that a job may have cut short, hollowed out or filled with lies."""

import ctypes
import os
import struct
from functools import lru_cache
from typing import TypeVar

from pex.abi.fields import FILE_IO
from pex.abi.session import FileIo

LARGEST_FIGURE = 2**56
"""No single honest count or time comes near this, and a hundred of them still add up within 64 bits."""
LARGEST_TOTAL = 2**62
"""The limit for all threads together. In nanoseconds it is a thousand threads for seven weeks."""

_unpack_io = struct.Struct(f"{len(FILE_IO)}q").unpack

Structure = TypeVar("Structure", bound=ctypes.Structure)


def read_structure(structure: type[Structure], descriptor: int) -> Structure:
    """Reads from the start of the file. What is missing reads as zero."""
    size = ctypes.sizeof(structure)
    return structure.from_buffer_copy(os.pread(descriptor, size, 0).ljust(size, b"\0"))


def stored_bytes(descriptor: int) -> int:
    """The most that is worth reading. The file's size says little, as a hole costs its writer nothing."""
    file = os.fstat(descriptor)
    return min(file.st_size, file.st_blocks * 512)


def figure(number: int) -> int:
    """A number that a job wrote, brought within bounds."""
    return 0 if number < 0 else number if number < LARGEST_FIGURE else LARGEST_FIGURE


def file_io(counters: FileIo) -> dict[str, int]:
    """Empty if there was no I/O."""
    return _file_io(bytes(counters)).copy()


@lru_cache(maxsize=256)
def _file_io(counters: bytes) -> dict[str, int]:
    """Thousands of short jobs may have the same figures."""
    figures = _unpack_io(counters)
    return dict(zip(FILE_IO, map(figure, figures), strict=False)) if any(figures) else {}


def text(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")
