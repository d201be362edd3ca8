"""Reading what the jobs said of themselves and their children."""

import ctypes
from collections.abc import Iterator

from pex.collector.layout import JournalEntry, JournalKind

_ENTRY_SIZE = ctypes.sizeof(JournalEntry)
LONGEST_TEXT = 1024


def entries(journal: bytes) -> Iterator[tuple[JournalEntry, bytes]]:
    """Each entry with its text, up to the first that is cut short or makes no sense."""
    offset = 0
    while offset + _ENTRY_SIZE <= len(journal):
        entry = JournalEntry.from_buffer_copy(journal, offset)
        fits = _ENTRY_SIZE <= entry.size <= min(_ENTRY_SIZE + LONGEST_TEXT, len(journal) - offset)
        if not fits or entry.pid <= 0 or not 1 <= entry.kind <= len(JournalKind):
            return
        yield entry, journal[offset + _ENTRY_SIZE : offset + entry.size]
        offset += entry.size
