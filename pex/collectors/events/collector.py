"""The collector of a trace's events. The agent writes most, and the runner's kernel event reader writes the rest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pex.abi.recorder import RecorderKind
from pex.abi.session import Control, SessionOption
from pex.collectors.events.availability import may_have_agents, note_gaps
from pex.collectors.events.config import JOBS, create_pool, jobs_bytes, needs_kernel_events
from pex.collectors.ring_collector import RingCollector
from pex.definition.model import Definition
from pex.process.observation import Observation
from pex.session.session import Session
from pex.session.since import Since
from pex.session.site import POOL, Site

if TYPE_CHECKING:
    from pex.collectors.builder import CollectionBuilder


class EventCollector(RingCollector):
    store_name, launch_error = JOBS, "The kernel's events cannot be opened"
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
        session, error = self.session, 0
        try:
            if needs_kernel_events(session.definition):
                self._start_recorder(
                    RecorderKind.KERNEL_EVENT_READER,
                    jobs_bytes(session.definition),
                    pool=session.own_site.path / POOL,
                    cycles_per_ns=session.read_timeline().cycles_per_ns,
                    session_memory=session.memory.resolve(),
                    agent_is_preloaded=may_have_agents(session),
                )
        except OSError as failure:
            error = failure.errno or 0
        self.notice = note_gaps(session, error)

    def follow(self, jobs: Sequence[Observation]) -> None:
        """The agent has one try at entering a job first, as entering causes events."""
        super().follow([job for job in jobs if job.note or not job.awaits_agent])

    def areas_in_use(self) -> set[str]:
        from pex.collectors.events.pool import areas_in_use

        return {name for site in self.session.sites() for name in areas_in_use(site, self.session.definition)}

    def read(self, builder: "CollectionBuilder", since: Since) -> None:
        from pex.collectors.events.build import read_events

        read_events(builder, since)
