"""The collector of samples. Its sampler is a thread of the runner, as Yama lets only a job's ancestors read the job."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pex.abi.recorder import RecorderKind
from pex.abi.session import Control, SessionOption, SessionState
from pex.collectors.interface import Collector
from pex.collectors.samples.config import STORE, create_samples, interval_ns
from pex.definition.model import Definition
from pex.model.errors import PexError
from pex.process.observation import Observation
from pex.recorder.binding import Recorder, probe
from pex.recorder.control import await_backlog, await_state, has_writer, write_state
from pex.session.since import Since
from pex.session.site import POOL, Site

if TYPE_CHECKING:
    from pex.collectors.builder import CollectionBuilder


def has_events() -> bool:
    """Whether perf events are allowed here."""
    with suppress(OSError):
        probe(RecorderKind.SAMPLER)
        return True
    return False


class SampleCollector(Collector):
    """The sampler follows the session's state, and finds its jobs' later threads and children, by itself."""

    reading_modules = (
        "pex.collectors.samples.build",
        "pex.symbols.source.images",
        "pex.symbols.source.locations",
        "capstone",
    )

    @staticmethod
    def wanted(definition: Definition) -> bool:
        return definition.takes_samples

    def prepare(self) -> None:
        create_samples(self.session.memory, self.session.definition, self.session.read_timeline())

    def prepare_site(self, site: Site, control: Control) -> None:
        control.sample_interval_ns = interval_ns(self.session.definition)

    def start(self) -> None:
        session = self.session
        uses_timers = bool(session.plan.request.command) and not has_events()
        try:
            self._recorder = Recorder(
                RecorderKind.SAMPLER,
                session.memory / STORE,
                timer_site=session.own_site.path if uses_timers else b"",
                pool=session.own_site.path / POOL if session.definition.type == "*TRACE" else b"",
                cycles_per_ns=session.read_timeline().cycles_per_ns,
            )
        except OSError as error:
            raise PexError(
                f"The sampler cannot start: {error.strerror}. Raise the `ulimit` that is in its way."
            ) from error
        if uses_timers:
            session.own_site.add_option(SessionOption.SAMPLE_BY_TIMER)
        self._followed: set[tuple[int, int]] = set()
        self._timer_site = session.own_site.path if uses_timers else None
        self._unread_rings: set[Path] = set()

    def after_launch(self, pid: int, born: int) -> None:
        self._follow_job(pid, born, is_new=True)

    def _follow_job(self, pid: int, born: int, *, is_new: bool) -> None:
        """`is_new` says that the job started while collection was on."""
        if (pid, born) not in self._followed and not self._recorder.follow(pid, born, is_new=is_new):
            self._followed.add((pid, born))

    def follow(self, jobs: Sequence[Observation]) -> None:
        self._followed &= {job.key for job in jobs}
        for job in jobs:
            self._follow_job(*job.key, is_new=not job.meter.uncounted)
        if self._timer_site:
            self._remove_unread_rings(self._timer_site, jobs)

    def _remove_unread_rings(self, site: Path, running: Iterable[Observation]) -> None:
        """Removes the rings of jobs that ended unseen by the sampler. A new ring may be of a new job."""
        unread = set(site.glob("*.ring")) - {site / f"{each.own_pid}-{each.born}.ring" for each in running}
        for ring in unread & self._unread_rings:
            with suppress(OSError):  # A job can put anything there.
                ring.unlink()
        self._unread_rings = unread

    def check_resume(self) -> None:
        if not has_writer(self.session.memory / STORE):
            raise PexError(
                f"The runner of {self.session.name} has died, and nothing else takes samples. "
                f"`pex stop {self.session.name}` saves those that it took."
            )

    def change_state(self, state: SessionState) -> None:
        write_state(self.session.memory / STORE, state)

    def await_jobs(self) -> None:
        await_backlog(self.session.memory / STORE)

    def await_state(self) -> None:
        await_state(self.session.memory / STORE)

    def stop(self) -> None:
        self._recorder.end()

    def read(self, builder: "CollectionBuilder", since: Since) -> None:
        from pex.collectors.samples.build import read_samples

        read_samples(builder, since)
