"""The system calls that a session has counted, by either method, before their frames become locations."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from pex.abi.store import OUTER_CODE, UNSEEN_CODE
from pex.session.process_table import ProcessEntry

if TYPE_CHECKING:
    from pex.recorder.store import StoredCode  # It brings numpy, which a launch does not wait for.

Stack = tuple[tuple[int, int], ...]
"""Code ids and positions as the sampler has them, outermost first."""

NO_STACK: Stack = ((UNSEEN_CODE, 0),)
CUT: Stack = ((OUTER_CODE, 0),)
DAMAGED = "The counts of system calls were damaged, and are left out."
READS = ("read", "readv", "pread64", "preadv", "preadv2", "sendfile", "copy_file_range")
WRITES = ("write", "writev", "pwrite64", "pwritev", "pwritev2", "sendfile", "copy_file_range")


class Entry(NamedTuple):
    process: ProcessEntry | None
    """None if the job is not known."""
    tid: int
    thread_name: str
    name: str
    stack: Stack
    calls: int


@dataclass
class Tally:
    method: str
    exact: bool
    entries: list[Entry] = field(default_factory=list)
    codes: list[tuple["StoredCode", ProcessEntry | None]] = field(default_factory=list)
    """From FIRST_CODE on, each with a job that ran it."""
    counted: set[ProcessEntry] = field(default_factory=set)
    """The jobs for which no entry means no call."""
    warnings: list[str] = field(default_factory=list)
    notes: dict[str, list[ProcessEntry]] = field(default_factory=dict)
    """Each key ends a sentence about its jobs, and makes the counts inexact if one of them is collected."""
    is_complete: bool = True
