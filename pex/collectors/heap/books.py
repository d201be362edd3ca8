"""Setting each job's heap beside its peak by the kernel's count."""

from collections.abc import Sequence
from typing import NamedTuple

from pex.abi.heap import LedgerHeader
from pex.model.memory import MemoryUse
from pex.process.untrusted import figure

_COUNT_ERROR = 2**20
"""The kernel adds up its counts of resident pages in batches, so two readings of one peak can differ by this."""


class Books(NamedTuple):
    """One program's own peak of live bytes, and the agent's `struct heap_books`."""

    live_peak: int
    fallen: int
    """By how much the heap was below its peak so far, at the survey."""
    risen: int
    """By how much its peak has risen since."""
    heap: int
    files: int
    stacks: int
    shared: int
    own: int
    unknown: int
    untouched: int
    before: int
    earlier_peak: int

    @classmethod
    def of(cls, header: LedgerHeader) -> "Books":
        books = header.books
        changes = figure(books.live_peak - books.live), figure(header.peak - books.live_peak)
        return cls(figure(header.peak), *changes, *(figure(getattr(books, name)) for name in cls._fields[3:]))

    @property
    def resident(self) -> int:
        return self.heap + self.files + self.stacks + self.shared + self.own + self.unknown


def memory_use(programs: Sequence[Books], kernel_peak: int) -> MemoryUse | None:
    """The kernel's peak of a job that ran several programs is that of the largest. None if there was no survey."""
    books = max(programs, key=lambda each: each.resident, default=None)
    if books is None or not books.resident:
        return None
    since_survey = max(kernel_peak - books.resident, 0)
    is_earlier = bool(books.earlier_peak) and kernel_peak <= books.earlier_peak + _COUNT_ERROR
    earlier_peak = since_survey * is_earlier
    unknown = books.unknown + since_survey - earlier_peak
    missing = min(books.fallen + books.risen, books.live_peak)
    # A job may have grown since its last survey, and first of all by the blocks that it is known to have had.
    grown = min(missing, unknown) if books.risen else 0
    live = books.live_peak - missing
    untouched = min(books.untouched, live)
    besides = books.heap - (live - untouched)
    before = min(books.before, max(besides, 0))
    return MemoryUse(
        heap=books.live_peak,
        other_time=missing - grown,
        untouched=untouched,
        slack=max(besides - before, 0),
        before=before,
        files=books.files,
        stacks=books.stacks,
        shared=books.shared,
        pex=books.own,
        earlier_peak=earlier_peak,
        unexplained=unknown - grown + min(besides, 0),
    )
