"""Listening for the requests of jobs: those with native code, and those that need the broker."""

import ctypes
import fcntl
import os
import signal
import stat
import time
from contextlib import suppress

from pex.abi.requests import RequestKind, RunnerRequest
from pex.model.errors import PexError
from pex.runner.broker import Broker
from pex.runtimes.runtime import Requester
from pex.runtimes.table import RUNTIMES
from pex.session.monitor import ProcessMonitor
from pex.session.session import Session
from pex.session.site import Site

_REQUEST_SIZE = ctypes.sizeof(RunnerRequest)
_MOST_VISITS = 4096
_LULL_S, _LULLS, _LONGEST_SERIES_S = 0.001, 20, 1.0


class RequestServer:
    """A request raises SIGIO, which is blocked for the runner to wait for. None of this needs the session's lock."""

    def __init__(self, session: Session, monitor: ProcessMonitor) -> None:
        self._session = session
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGIO})
        self._pipes: dict[Site, int | None] = {}
        self.broker = Broker(session, monitor, self.listen_to, _raise_sigio_for)
        self._visits: dict[tuple[Site, int], RunnerRequest] = {}
        """The requests that wait for the session to be collecting, by site and pid."""

    def listen_to(self, site: Site) -> None:
        if site not in self._pipes:
            with suppress(OSError):
                # Not for writing too: every read would then raise SIGIO, to say that there is room.
                pipe = os.open(site.path / "requests", os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
                self._pipes[site] = pipe
                if stat.S_ISFIFO(os.fstat(pipe).st_mode):
                    _raise_sigio_for(pipe)
                else:
                    self._hang_up(site)

    def _hang_up(self, site: Site) -> None:
        """A job that finds nobody listening stops waiting, and goes on without hooks."""
        if (pipe := self._pipes[site]) is not None:
            os.close(pipe)
        self._pipes[site] = None

    def answer(self) -> bool:
        """Returns whether a job asked for anything through its pipe."""
        self.broker.answer()
        was_asked = False
        for site, pipe in self._pipes.items():
            try:
                raw = os.read(pipe, 256 * _REQUEST_SIZE) if pipe is not None else b""
                was_asked |= bool(raw)
                for offset in range(0, len(raw) - _REQUEST_SIZE + 1, _REQUEST_SIZE):
                    request = RunnerRequest.from_buffer_copy(raw, offset)
                    if request.kind == RequestKind.WANT_VISITS and len(self._visits) < _MOST_VISITS:
                        self._visits[site, request.pid] = request
                    else:
                        self._answer(site, request)
            except BlockingIOError:
                continue
            except (OSError, PexError, MemoryError, ImportError):  # `ulimit -v` can fail an import too.
                self._hang_up(site)
        with suppress(OSError, PexError, MemoryError, ImportError):
            while self._visits and self._session.read_timeline().is_on:
                (site, _), request = self._visits.popitem()
                self._answer(site, request)
        return was_asked

    def answer_series(self) -> None:
        """A job asks for one library's plan after another. This answers until there is a lull, or for a while."""
        deadline, lulls = time.monotonic() + _LONGEST_SERIES_S, 0 if self.answer() else _LULLS
        while lulls < _LULLS and time.monotonic() < deadline:
            time.sleep(_LULL_S)
            lulls = 0 if self.answer() else lulls + 1

    def _answer(self, site: Site, request: RunnerRequest) -> None:
        requester = Requester(site.uid, site.plans, self._session.memory, self._session.library.plans)
        for runtime in RUNTIMES.values():
            if request.kind in runtime.requests:
                runtime.answer(requester, request)


def _raise_sigio_for(descriptor: int) -> None:
    fcntl.fcntl(descriptor, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_NONBLOCK | os.O_ASYNC)
