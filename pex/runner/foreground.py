"""Running a session for as long as its command runs, as `pex run` does."""

import math
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from pex.process.observation import Observation
from pex.process.procfs import process_cpu_ns, read_stat
from pex.process.signal_relay import RELAYED, Relay
from pex.runner import lifecycle
from pex.runner.command import Command
from pex.runner.early_imports import importing_ahead
from pex.runner.launch import hold_closed_streams
from pex.runner.loop import WAKERS, Runner
from pex.session.job_names import job_names
from pex.session.monitor import ProcessMonitor
from pex.session.session import Session, SessionGone

if TYPE_CHECKING:
    from pex.model.collection import Collection

_AWAITED = RELAYED | WAKERS
_ENDING = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGALRM, signal.SIGABRT}
_SHUTDOWN_S = 10.0
"""A command that ends this soon after an ending signal is taken to have obeyed it."""
_GRACE_S, _GRACE_ASLEEP_S, _GRACE_CPU_NS, _GRACE_STEP_S = 3.0, 0.1, 500_000_000, 0.005
"""Helpers that end because the command has, as multiprocessing's do, get time for that: at most this long, this long
with all of them asleep, and this much CPU time each."""
_NEEDED_TO_FINISH = ("pex.runner.collection.build", "pex.records.writer")


class Foreground:
    """From its creation on, the process takes signals only to hand them on: a second Ctrl-C must not cost the data."""

    def __init__(self, session: Session) -> None:
        hold_closed_streams()
        self._session = session
        self._blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        self._relay = Relay()
        with session.locked(), lifecycle.removed_on_failure(session):
            self._runner = Runner(session)
        self.notice = self._runner.notice
        self._is_tending = True
        self._told_to_end_until = -math.inf

    def run(
        self, later_imports: Sequence[str] = (), *, wait_all: bool = False, say: Callable[[str], None] | None = None
    ) -> int:
        """Returns the command's status, also if the session was stopped from elsewhere meanwhile."""
        session = self._session
        with session.locked(), lifecycle.removed_on_failure(session):
            command = Command(self._runner, blocked=self._blocked, background=False)
        reading = [module for collector in self._runner.collectors for module in collector.reading_modules]
        later = [*_NEEDED_TO_FINISH, *reading, *later_imports]
        with importing_ahead(later) as begin_importing:
            self._attend(command, begin_importing)
            self._give_grace()
            if wait_all:
                self._wait_for_all(say)
            self._runner.maintenance.end()
            self._runner.server.broker.close()
            with suppress(SessionGone, OSError), session.locked():
                self._halt()
        self._relay.close()
        assert command.status is not None
        return command.status

    def _attend(self, command: Command, when_quiet: Callable[[], None]) -> None:
        while not command.has_ended():
            received = self._step()
            if received in RELAYED:
                self._relay.hand_on(received, command.pid)
            elif received is None:  # A job that has just had a plan may be about to ask for the next.
                when_quiet()

    def _step(self, until: float = math.inf) -> int | None:
        """Waits, and does what is due. Returns the signal that came, if any."""
        received = self._runner.wait(_AWAITED, until)
        if received in _ENDING and signal.getsignal(received) is not signal.SIG_IGN:  # As under nohup.
            self._told_to_end_until = math.inf if received == signal.SIGTERM else time.monotonic() + _SHUTDOWN_S
        if self._is_tending and received not in RELAYED:
            self._is_tending = False
            with suppress(SessionGone, OSError):
                self._is_tending = self._runner.tend()
            if not self._is_tending:
                self._runner.leave()
        return received

    def _jobs_left(self) -> list[Observation]:
        """The jobs that still run, by a fresh look. There are none once the session has been stopped."""
        session, monitor = self._session, self._runner.monitor
        with suppress(SessionGone, OSError), session.locked():
            if session.is_active:
                monitor.load().finds_none_left()
                monitor.save()
                return monitor.running
        return []

    def _give_grace(self) -> None:
        began = last_active = time.monotonic()
        first_cpu_ns, last_cpu_ns = dict[int, int](), dict[int, int]()
        while left := self._jobs_left():
            cpu_ns = {observation.pid: process_cpu_ns(observation.pid) or 0 for observation in left}
            first_cpu_ns, now = cpu_ns | first_cpu_ns, time.monotonic()
            if cpu_ns != last_cpu_ns or any(stat.state in b"RD" for stat in map(read_stat, cpu_ns) if stat):
                last_active, last_cpu_ns = now, cpu_ns
            is_at_work = any(cpu_ns[pid] - first_cpu_ns[pid] > _GRACE_CPU_NS for pid in cpu_ns)
            if is_at_work or now - last_active > _GRACE_ASLEEP_S or now - began > _GRACE_S:
                return
            if self._step(now + _GRACE_STEP_S) in _ENDING:
                return

    def _wait_for_all(self, say: Callable[[str], None] | None) -> None:
        """A signal that would have ended the command ends the wait. The jobs get only what is sent to their group."""
        if time.monotonic() < self._told_to_end_until or not (left := self._jobs_left()):
            return
        if say:
            others = f" and {len(left) - 1} more" if len(left) > 1 else ""
            name = job_names(left[0].meter.name, left[0].arguments)[0]
            say(f"The command has ended. Waiting for {name} (pid {left[0].pid}){others}. Ctrl-C saves the data so far.")
        while self._is_tending and time.monotonic() > self._told_to_end_until:
            if not self._runner.monitor.running and not self._jobs_left():
                return
            self._step()

    def _halt(self) -> None:
        """Stops collection once the command has ended. Needs the lock."""
        session, monitor = self._session, self._runner.monitor.load()
        if session.is_active:
            _mark_as_left(monitor)  # A job that ends as collection stops is saved for good by the halt.
            lifecycle.halt(session, monitor)
            _mark_as_left(monitor)
            monitor.save()

    def finish(self) -> "Collection | None":
        """Saves the collection. None if the session was stopped from elsewhere, which has saved it."""
        session = self._session
        with suppress(SessionGone), session.locked():
            monitor = self._runner.monitor.load()
            collection = lifecycle.finish(session, monitor, session.destination, replace=session.plan.request.replace)
            session.remove()
            return collection
        return None


def _mark_as_left(monitor: ProcessMonitor) -> None:
    for observation in monitor.running:
        observation.outlived_command = monitor.has_changed = True
