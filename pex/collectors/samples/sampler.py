"""Running the sampler, as a thread of this process. Yama lets a launched job's ancestors read it, and nobody else."""

import ctypes
import errno
import os
import resource
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from pex.abi.libraries import PACKAGE, load
from pex.abi.session import SessionOption
from pex.collectors.events.config import POOL
from pex.collectors.samples.config import STORE
from pex.model.errors import PexError
from pex.process.observation import Observation
from pex.session.session import Session

_LIBRARY = PACKAGE / "recorder" / "libpexsampler.so"


@cache
def _library() -> ctypes.CDLL:
    library = load(ctypes.CDLL, _LIBRARY, "The sampler")
    library.pex_sampler_has_events.restype = library.pex_sampler_follow.restype = ctypes.c_bool
    library.pex_sampler_follow.argtypes = ctypes.c_int, ctypes.c_uint64, ctypes.c_bool
    library.pex_sampler_start.argtypes = ctypes.c_char_p, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_double
    return library


def has_events() -> bool:
    """Whether perf events are allowed here."""
    return bool(_library().pex_sampler_has_events())


class Sampler:
    """It follows the session's state, and finds its jobs' later threads and children, by itself."""

    def __init__(self, session: Session) -> None:
        uses_timers = bool(session.plan.request.command) and not has_events()
        timer_site = os.fsencode(session.own_site.path) if uses_timers else b""
        pool = os.fsencode(session.own_site.path / POOL) if session.definition.type == "*TRACE" else b""
        store, cycles_per_ns = os.fsencode(session.memory / STORE), session.read_timeline().cycles_per_ns
        if error := _library().pex_sampler_start(store, timer_site, pool, cycles_per_ns):
            if error == errno.EBUSY:
                raise PexError("This process is already in a session, and can be in one at a time.")
            raise PexError(f"The sampler cannot start: {os.strerror(error)}. Raise the `ulimit` that is in its way.")
        if uses_timers:
            session.own_site.add_option(SessionOption.SAMPLE_BY_TIMER)
        self._followed: set[tuple[int, int]] = set()
        self._timer_site = session.own_site.path if uses_timers else None
        self._unread_rings: set[Path] = set()

    def follow(self, pid: int, born: int, *, is_new: bool) -> None:
        """`is_new` says that it started while collection was on."""
        if (pid, born) not in self._followed and _library().pex_sampler_follow(pid, born, is_new):
            self._followed.add((pid, born))

    def follow_all(self, running: Iterable[Observation]) -> None:
        by_key = {(observation.pid, observation.born): observation for observation in running}
        self._followed &= by_key.keys()
        for key, observation in by_key.items():
            self.follow(*key, is_new=not observation.meter.uncounted)
        if self._timer_site:
            self._remove_unread_rings(self._timer_site, by_key.values())

    def _remove_unread_rings(self, site: Path, running: Iterable[Observation]) -> None:
        """Those of jobs that ended before the sampler saw them. The latest may be of jobs that have just begun."""
        unread = set(site.glob("*.ring")) - {site / f"{each.own_pid}-{each.born}.ring" for each in running}
        for ring in unread & self._unread_rings:
            with suppress(OSError):  # A job can put anything there.
                ring.unlink()
        self._unread_rings = unread

    def end(self) -> None:
        """It holds the files that the jobs ran, so make the collection first."""
        _library().pex_sampler_end()


def allow_many_descriptors() -> None:
    """The sampler has three for each busy thread. Call this after the launch: a command would inherit the limit."""
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
