"""The fields of the shared structures, for code that handles many at once."""

from pex.abi.session import FileIo

FILE_IO = tuple(field[0] for field in FileIo._fields_)
FIGURES = ("elapsed", "wait", *FILE_IO, "disk_bytes", "faults")
"""The numbers of `Figures` in order, by the names of their metrics."""
