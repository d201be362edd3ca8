"""Running a session for as long as its command runs, as `pex run` does."""

import math
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from pex.collector import steering
from pex.collector.ahead import importing_ahead
from pex.collector.command import Command
from pex.collector.relay import RELAYED, Relay
from pex.collector.runner import WAKERS, Runner
from pex.collector.session import Session, SessionGone
from pex.collector.streams import hold_closed_streams

if TYPE_CHECKING:
    from pex.model.collection import Collection

_AWAITED = RELAYED | WAKERS
_FIRST_PAUSE_S = 0.05
"""The command has the machine to itself while its agent starts and calibrates."""
_NEEDED_TO_FINISH = ("pex.collector.harvest", "pex.records.writer")
_NEEDED_FOR_SAMPLES = ("pex.collector.sampling.gathering", "pex.symbols.source.images", "pex.symbols.source.placing")


class Foreground:
    """From its making on, this process takes signals only to hand them on: a second Ctrl-C must not cost the data."""

    def __init__(self, session: Session) -> None:
        hold_closed_streams()
        self._session = session
        self._blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        self._relay = Relay()
        with session.locked(), steering.removed_on_failure(session):
            self._runner = Runner(session)
        self.notice = self._runner.notice

    def run(self, later_imports: Sequence[str] = ()) -> int:
        """Returns the command's status, also if the session was stopped from elsewhere meanwhile."""
        session = self._session
        with session.locked(), steering.removed_on_failure(session):
            command = Command(self._runner, blocked=self._blocked, background=False)
        later = [*_NEEDED_TO_FINISH, *(_NEEDED_FOR_SAMPLES if session.is_sampled else ()), *later_imports]
        with importing_ahead(later) as begin_importing:
            self._attend(command, begin_importing)
            with suppress(SessionGone, OSError), session.locked():
                steering.halt(session, self._runner.watch.load())
        self._relay.close()
        assert command.status is not None
        return command.status

    def _attend(self, command: Command, when_quiet: Callable[[], None]) -> None:
        next_round = time.monotonic() + _FIRST_PAUSE_S
        while not command.has_ended():
            received = signal.sigtimedwait(_AWAITED, max(0.0, min(next_round - time.monotonic(), 3600)))
            self._runner.service.answer()
            if received and received.si_signo in RELAYED:
                self._relay.hand_on(received.si_signo, command.pid)
            elif time.monotonic() >= next_round:
                pause = self._round() or math.inf
                if not received:  # A job that has just had a plan may be about to ask for the next.
                    when_quiet()
                next_round = time.monotonic() + pause

    def _round(self) -> float | None:
        with suppress(SessionGone, OSError), self._session.locked():
            if pause := self._runner.round():
                return pause
        self._runner.leave()
        return None

    def finish(self) -> "Collection | None":
        """Saves the collection. None if the session was stopped from elsewhere, which has saved it."""
        session = self._session
        with suppress(SessionGone), session.locked():
            watch = self._runner.watch.load()
            collection = steering.finish(session, watch, session.destination, replace=session.plan.request.replace)
            session.remove()
            return collection
        return None
