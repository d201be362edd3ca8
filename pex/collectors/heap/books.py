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
    heap: int
    files: int
    stacks: int
    shared: int
    own: int
    untouched: int
    before: int
    earlier_peak: int

    @classmethod
    def of(cls, header: LedgerHeader) -> "Books":
        return cls(figure(header.peak), *(figure(getattr(header.books, name)) for name in cls._fields[1:]))

    @property
    def resident(self) -> int:
        return self.heap + self.files + self.stacks + self.shared + self.own


def memory_use(programs: Sequence[Books], kernel_peak: int) -> MemoryUse | None:
    """The kernel's peak of a job that ran several programs is that of the largest. None if there was no survey."""
    books = max(programs, key=lambda each: each.resident, default=None)
    if books is None or not books.resident:
        return None
    since_survey = max(kernel_peak - books.resident, 0)
    is_earlier = bool(books.earlier_peak) and kernel_peak <= books.earlier_peak + _COUNT_ERROR
    # A job may have grown since its last survey, and first of all by the blocks that it is known to have had.
    touched = min(since_survey, max(books.live_peak + books.before - books.heap, 0))
    resident = books.heap + touched
    untouched = min(max(books.untouched - touched, books.live_peak - resident, 0), books.live_peak)
    besides = resident - (books.live_peak - untouched)
    before = min(books.before, besides)
    return MemoryUse(
        heap=books.live_peak,
        untouched=untouched,
        slack=besides - before,
        before=before,
        files=books.files,
        stacks=books.stacks,
        shared=books.shared,
        pex=books.own,
        earlier_peak=(since_survey - touched) * is_earlier,
        unexplained=(since_survey - touched) * (not is_earlier),
    )
