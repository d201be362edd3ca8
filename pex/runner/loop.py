"""The runner's rounds: looking at the jobs, joining those that are chosen, and starting maintenance."""

import ctypes
import gc
import math
import os
import resource
import signal
import time
from collections.abc import Set
from contextlib import suppress

from pex.collectors.table import collectors_of
from pex.process.procfs import status_field
from pex.runner import lifecycle
from pex.runner.early_imports import import_all
from pex.runner.maintenance import Maintenance
from pex.runner.requests import RequestServer
from pex.session import cleanup
from pex.session.monitor import ProcessMonitor
from pex.session.name_poller import NamePoller
from pex.session.session import Session
from pex.session.site import dismiss_through

_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 2.0
_SHORTEST_PAUSE_BY_NAME_S = 0.02
_PAUSE_FOR_EACH_S_OF_WORK = 80
_PAUSE_FOR_EACH_S_OF_WORK_WITH_POLLER = 200
_SHORTEST_PAUSE_IN_JOINING_S, _WAIT_FOR_EACH_S_OF_PAUSE_IN_JOINING = 0.001, 10
_LONGEST_SLEEP_S = 3600.0
_MEMORY_WORTH_RETURNING_KB = 16_000
_NEEDED_TO_JOIN = (
    "pex.runner.attach.joining",
    "pex.runtimes.native.requests",
    "pex.runtimes.native.thread_requests",
)

WAKERS = {signal.SIGCHLD, signal.SIGIO}
"""Block these signals before making a Runner, and wait for them between its rounds."""


class Runner:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.monitor = ProcessMonitor(session)
        self.maintenance = Maintenance(session, self.monitor)
        self._next_round = time.monotonic() + _SHORTEST_PAUSE_S
        """A command has the machine to itself while its agent starts and calibrates."""
        self._next_joining, self._joining_since = math.inf, 0.0
        self._has_answered = True
        self._memory_kb = _anonymous_memory_kb()
        self._name_poller: NamePoller | None = None
        if self.monitor.scope.chooses_by_name:
            with suppress(OSError, ValueError):
                self._name_poller = NamePoller(self.monitor.would_choose)
            import_all(_NEEDED_TO_JOIN if session.definition.enters_jobs else ())
        self._directory = session.claim_as_runner()
        self._controls: dict[int, int] = {}
        self.hold_sites()
        self.server = RequestServer(session, self.monitor)
        self.server.listen_to(session.own_site)
        self.collectors = collectors_of(session)
        for collector in self.collectors:
            collector.start()
        self.notice = " ".join(collector.notice for collector in self.collectors if collector.notice)
        """What the user should know from the start, if anything."""

    def follow_jobs(self) -> None:
        """Tells the collectors of the running jobs. Not before a launch: the command would inherit a raised limit."""
        self.monitor.exit_signals.expect(self.monitor.running)
        _allow_many_descriptors()
        for collector in self.collectors:
            collector.follow(self.monitor.running)

    def hold_sites(self) -> None:
        """If the session's files are deleted, as /dev/shm may be at logout, only these descriptors reach its jobs."""
        for site in self.session.sites():
            if site.uid not in self._controls:
                with suppress(OSError), site.open("control", os.O_RDWR) as control:
                    self._controls[site.uid] = os.dup(control)

    def leave(self) -> None:
        """Unhooks the jobs if no command can do so any more."""
        self.maintenance.end()
        self.server.broker.close()
        self._next_round = self._next_joining = math.inf
        is_deleted = not os.fstat(self._directory).st_nlink
        if is_deleted or (self.session.directory.exists() and not self.session.is_live):
            for control in self._controls.values():
                with suppress(OSError):
                    dismiss_through(control)
            while self.collectors:
                self.collectors.pop().stop()
        if is_deleted:  # Yama may have kept `pex stop` from the jobs that this process launched.
            lifecycle.release(self.session, self.monitor)
        if is_deleted and cleanup.is_owned_by(self.session.memory, os.geteuid()):
            cleanup.remove_memory(self.session.memory)

    def wait(self, signals: Set[int], until: float = math.inf) -> int | None:
        """Sleeps until `tend` has work, or that time, or one of these signals, which it returns. Answers requests."""
        until = min(until, self._next_round, self._next_joining)
        if name_poller := self._name_poller:
            name_poller.begin_polling()
        while True:
            left = max(0.0, min(until - time.monotonic(), _LONGEST_SLEEP_S))
            pause = min(left, name_poller.pause_s) if name_poller else left
            received = signal.sigtimedwait(signals, pause)
            if name_poller and name_poller.poll():
                self._next_round = self._joining_since = time.monotonic()
                break
            if received or pause == left:
                break
        self.server.answer()
        if received and received.si_signo == signal.SIGIO:
            self._has_answered = True
            if self._next_joining < math.inf:  # The answer may be all that a job needed.
                self._next_joining = self._joining_since = time.monotonic()
        return received.si_signo if received else None

    def tend(self) -> bool:
        """Does what is due. Returns False, or raises SessionGone, if the session has been stopped."""
        now = time.monotonic()
        if now < min(self._next_round, self._next_joining):
            return True
        if self.maintenance.holds_lock:
            self._next_round, self._next_joining = now + _SHORTEST_PAUSE_BY_NAME_S, math.inf
            return True
        with self.session.locked():
            if not self.session.is_active:
                return False
            self.monitor.load()
            if now >= self._next_round:
                self._round()
            else:
                self._join()
            self.monitor.save()
        if self._next_joining == math.inf or now - self._joining_since > _LONGEST_PAUSE_S:
            self.maintenance.start_what_is_due()
            self._return_memory()
        return True

    def _round(self) -> None:
        began = time.thread_time()
        awaited = {observation.pid for observation in self.monitor.running if observation.awaits_agent}
        self.monitor.look()
        self.follow_jobs()
        if any(each.awaits_agent and each.is_late and each.pid not in awaited for each in self.monitor.running):
            self._joining_since = time.monotonic()
        began -= time.thread_time()
        self._join()
        began += time.thread_time()
        self.hold_sites()
        self.monitor.save()
        self.server.broker.tidy()
        self.maintenance.review_storage()
        work_s = time.thread_time() - began
        if self._name_poller:
            pause = max(_SHORTEST_PAUSE_S, work_s * _PAUSE_FOR_EACH_S_OF_WORK_WITH_POLLER)
        else:
            shortest = _SHORTEST_PAUSE_BY_NAME_S if self.monitor.scope.goes_by_name else _SHORTEST_PAUSE_S
            pause = max(shortest, work_s * _PAUSE_FOR_EACH_S_OF_WORK)
        self._next_round = time.monotonic() + min(pause, _LONGEST_PAUSE_S)

    def _join(self) -> None:
        """Entering takes a few tries. They come quickly at first, and with the rounds once a job has long resisted."""
        self._next_joining = math.inf
        if any(observation.awaits_agent for observation in self.monitor.running):
            from pex.runner.attach.joining import join_awaiting  # A launched command need not wait for it.

            is_pending = join_awaiting(self.session, self.monitor, self.server)
            self.follow_jobs()
            self.hold_sites()
            pause = (time.monotonic() - self._joining_since) / _WAIT_FOR_EACH_S_OF_PAUSE_IN_JOINING
            if is_pending and pause < _LONGEST_PAUSE_S:
                self._next_joining = time.monotonic() + max(_SHORTEST_PAUSE_IN_JOINING_S, pause)

    def _return_memory(self) -> None:
        """Planning a large program's patches leaves garbage, and the C library keeps the pages that held it."""
        if self._has_answered and _anonymous_memory_kb() > self._memory_kb + _MEMORY_WORTH_RETURNING_KB:
            gc.collect()
            with suppress(AttributeError):
                ctypes.CDLL(None).malloc_trim(0)
            self._memory_kb = _anonymous_memory_kb()
        self._has_answered = False


def _allow_many_descriptors() -> None:
    """A collector may need several for each thread of a job."""
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


def _anonymous_memory_kb() -> int:
    return int((status_field(os.getpid(), "RssAnon") or ["0"])[0])
