"""Reading what the jobs said of themselves and their children."""

import ctypes
from collections.abc import Iterator

from pex.abi.session import JournalEntry, JournalKind

_ENTRY_SIZE = ctypes.sizeof(JournalEntry)
_LAST_KIND = max(JournalKind).value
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


def announcements(journal: bytes) -> tuple[int, dict[int, int]]:
    """How many bytes are whole entries, and by pid the start time of each job that began in them and did not exit."""
    beginnings, exiting = (JournalKind.JOB_BEGAN.value, JournalKind.JOB_FORKED.value), JournalKind.JOB_EXITING.value
    size, jobs = 0, {}
    for entry, _ in entries(journal):
        size += entry.size
        if entry.kind in beginnings:
            jobs[entry.pid] = entry.born
        elif entry.kind == exiting:
            jobs.pop(entry.pid, None)
    return size, jobs
