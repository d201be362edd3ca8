"""Running the follower: the thread of this process that writes a trace's events from the kernel."""

import ctypes
import errno
import os
from collections.abc import Iterable
from functools import cache

from pex.abi.libraries import PACKAGE, load
from pex.collectors.events.availability import may_have_agents, note_gaps
from pex.collectors.events.config import JOBS, POOL, hears_kernel, jobs_bytes
from pex.model.errors import PexError
from pex.process.observation import Observation
from pex.recorder.threads import create_store
from pex.session.session import Session

_LIBRARY = PACKAGE / "recorder" / "libpexfollower.so"


@cache
def _library() -> ctypes.CDLL:
    library = load(ctypes.CDLL, _LIBRARY, "The follower of kernel events")
    path = ctypes.c_char_p
    library.pex_kernel_reader_start.argtypes = path, path, ctypes.c_double, path, ctypes.c_bool
    return library


class KernelEventReader:
    """Make it under the lock, for any trace. It does nothing in one that needs or can have none of those events."""

    def __init__(self, session: Session) -> None:
        error = _start(session) if hears_kernel(session.definition) else None
        if error == errno.EBUSY:
            raise PexError("This process is already in a session, and can be in one at a time.")
        self.error = error
        """The number of the one that keeps perf events from being opened, or 0. None if none are needed."""
        self._is_running = error == 0
        self._has_command = bool(session.plan.request.command)
        self._followed: set[tuple[int, int]] = set()
        self.notice = note_gaps(session, error or 0)
        """What the user should know from the start."""

    def follow(self, pid: int) -> None:
        """One that cannot be followed gets a warning in the collection."""
        if self._is_running:
            _library().pex_kernel_reader_follow(pid)

    def follow_launch(self) -> None:
        """Call it from the thread that is about to spawn the command."""
        if self._is_running and (error := _library().pex_kernel_reader_follow(0)):
            raise PexError(f"The kernel's events cannot be opened: {os.strerror(error)}. Raise `ulimit -n`.")

    def follow_all(self, running: Iterable[Observation]) -> None:
        """A command's descendants have inherited their events. The agent has one try first, as entering makes some."""
        if self._has_command:
            return
        present = {(each.born, each.pid) for each in running if each.note or not each.awaits_agent}
        for _, pid in sorted(present - self._followed):
            self.follow(pid)
        self._followed = present

    def end(self) -> None:
        if self._is_running:
            _library().pex_kernel_reader_end()
        self._is_running = False


def _start(session: Session) -> int:
    """Returns 0, or the error's number."""
    timeline, path = session.read_timeline(), session.memory / JOBS
    create_store(path, timeline, storage_limit=jobs_bytes(session.definition))
    error: int = _library().pex_kernel_reader_start(
        os.fsencode(path),
        os.fsencode(session.own_site.path / POOL),
        timeline.cycles_per_ns,
        os.fsencode(session.memory.resolve()),
        may_have_agents(session),
    )
    if error:
        path.unlink()
    return error
