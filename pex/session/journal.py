"""Reading what the jobs said of themselves and their children."""

import ctypes
from collections.abc import Iterator

from pex.abi.session import JournalEntry, JournalKind

_ENTRY_SIZE = ctypes.sizeof(JournalEntry)
_LAST_KIND = max(JournalKind).value
_OF_LIFE = {JournalKind.JOB_BEGAN, JournalKind.JOB_FORKED, JournalKind.JOB_EXECUTING, JournalKind.JOB_EXITING}
LONGEST_TEXT = 1024


def entries(journal: bytes) -> Iterator[tuple[JournalEntry, bytes]]:
    """Each entry with its text, up to the first that is cut short or makes no sense."""
    offset, end, read = 0, len(journal), JournalEntry.from_buffer_copy
    while offset + _ENTRY_SIZE <= end:
        entry = read(journal, offset)
        following = offset + entry.size
        fits = offset + _ENTRY_SIZE <= following <= offset + _ENTRY_SIZE + LONGEST_TEXT and following <= end
        if not fits or entry.pid <= 0 or not 1 <= entry.kind <= _LAST_KIND:
            return
        yield entry, journal[offset + _ENTRY_SIZE : following]
        offset = following


def announcements(journal: bytes) -> tuple[int, dict[int, JournalEntry]]:
    """How many bytes are whole entries, and by pid the last in which a job began or was about to exec or exit."""
    size, latest = 0, {}
    for entry, _ in entries(journal):
        size += entry.size
        if entry.kind in _OF_LIFE:
            latest[entry.pid] = entry
    return size, latest
