"""The collector of a trace's events. The agent writes most, and the runner's kernel event reader writes the rest."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from pex.abi.recorder import RecorderKind
from pex.abi.session import Control, SessionOption, SessionState
from pex.collectors.events.availability import may_have_agents, note_gaps
from pex.collectors.events.config import JOBS, create_pool, jobs_bytes, needs_kernel_events
from pex.collectors.interface import Collector
from pex.definition.model import Definition
from pex.model.errors import PexError
from pex.process.observation import Observation
from pex.recorder.binding import Recorder
from pex.recorder.control import await_backlog, create_store, write_state
from pex.session.session import Session
from pex.session.since import Since
from pex.session.site import POOL, Site

if TYPE_CHECKING:
    from pex.collectors.builder import CollectionBuilder


class EventCollector(Collector):
    reading_modules = ("pex.collectors.events.build",)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.keeps_all_areas = not session.definition.wrap

    @staticmethod
    def wanted(definition: Definition) -> bool:
        return definition.type == "*TRACE"

    def prepare_site(self, site: Site, control: Control) -> None:
        control.options |= SessionOption.TRACE_EVENTS
        create_pool(site.path / POOL, self.session.definition)

    def start(self) -> None:
        """The kernel event reader runs only in a trace that needs some of the kernel's events, and can have them."""
        session = self.session
        try:
            self._recorder, error = _start(session) if needs_kernel_events(session.definition) else None, 0
        except OSError as failure:
            self._recorder, error = None, failure.errno or 0
        self._has_command = bool(session.plan.request.command)
        self._followed: set[tuple[int, int]] = set()
        self.notice = note_gaps(session, error)

    def before_launch(self) -> None:
        if self._recorder and (error := self._recorder.follow(0)):
            raise PexError(f"The kernel's events cannot be opened: {os.strerror(error)}. Raise `ulimit -n`.")

    def follow(self, jobs: Sequence[Observation]) -> None:
        """A command's descendants have inherited their events. The agent has one try first, as entering makes some."""
        if self._has_command or not self._recorder:
            return
        present = {(each.born, each.pid) for each in jobs if each.note or not each.awaits_agent}
        for _, pid in sorted(present - self._followed):
            self._recorder.follow(pid)  # A job that cannot be followed gets a warning later.
        self._followed = present

    def change_state(self, state: SessionState) -> None:
        write_state(self.session.memory / JOBS, state)

    def await_state(self) -> None:
        with suppress(FileNotFoundError):  # The kernel event reader was not started.
            await_backlog(self.session.memory / JOBS)

    def areas_in_use(self) -> set[str]:
        from pex.collectors.events.pool import areas_in_use

        return {name for site in self.session.sites() for name in areas_in_use(site, self.session.definition)}

    def read(self, builder: "CollectionBuilder", since: Since) -> None:
        from pex.collectors.events.build import read_events

        read_events(builder, since)

    def stop(self) -> None:
        if self._recorder:
            self._recorder.end()


def _start(session: Session) -> Recorder:
    timeline, path = session.read_timeline(), session.memory / JOBS
    create_store(path, timeline, storage_limit=jobs_bytes(session.definition))
    try:
        return Recorder(
            RecorderKind.KERNEL_EVENT_READER,
            path,
            pool=session.own_site.path / POOL,
            cycles_per_ns=timeline.cycles_per_ns,
            session_memory=session.memory.resolve(),
            agent_is_preloaded=may_have_agents(session),
        )
    except OSError:
        path.unlink()
        raise
