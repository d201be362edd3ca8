"""The runner's rounds: looking at the jobs, giving back storage, and keeping a checkpoint on disk."""

import os
import signal
import time
from contextlib import suppress

from pex.collector import leftovers, steering
from pex.collector.layout import SessionState
from pex.collector.sampling.sampler import Sampler, allow_many_descriptors
from pex.collector.service import Service
from pex.collector.session import Session
from pex.collector.site import dismiss_through
from pex.collector.svc.counter import Counter
from pex.collector.tracing.follower import Follower
from pex.collector.tracing.orders import areas_bytes
from pex.collector.watch import Watch
from pex.model.errors import PexError

_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 2.0
_SHORTEST_PAUSE_BY_NAME_S = 0.02
_PAUSE_FOR_EACH_S_OF_WORK = 80
_FIRST_CHECKPOINT_S, _CHECKPOINT_INTERVAL_S = 10.0, 60.0
_AREAS_WORTH_RETIRING = 200


WAKERS = {signal.SIGCHLD, signal.SIGIO}
"""Block these before making a Runner, and wait for them between its rounds."""


class Runner:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.watch = Watch(session)
        self._next_checkpoint = time.monotonic() + _FIRST_CHECKPOINT_S
        self._storage_at_last_retiring = 0
        self._directory = session.claim_as_runner()
        self._controls: dict[int, int] = {}
        self.hold_sites()
        self.service = Service(session, self.watch)
        self.service.listen_to(session.own_site)
        self.sampler = Sampler(session) if session.is_sampled else None
        self.counter = Counter(session) if session.definition.system_calls else None
        self.follower = Follower(session) if session.definition.type == "*TRACE" else None

    @property
    def notice(self) -> str:
        """What the user should know from the start, if anything."""
        return self.counter.notice if self.counter else self.follower.notice if self.follower else ""

    def sample_jobs(self) -> None:
        """Tells the sampler of those that have been found."""
        self.watch.deaths.expect(self.watch.running)
        if self.sampler:
            allow_many_descriptors()
            self.sampler.follow_all(self.watch.running)
        if self.counter:
            self.counter.follow_all(self.watch.running)
        if self.follower:
            allow_many_descriptors()
            self.follower.follow_all(self.watch.running)

    def hold_sites(self) -> None:
        """If the session's files are deleted, as /dev/shm may be at logout, only these descriptors reach its jobs."""
        for site in self.session.sites():
            if site.uid not in self._controls:
                with suppress(OSError), site.open("control", os.O_RDWR) as control:
                    self._controls[site.uid] = os.dup(control)

    def leave(self) -> None:
        """Unhooks the jobs if no command can do so any more."""
        is_deleted = not os.fstat(self._directory).st_nlink
        if is_deleted or (self.session.directory.exists() and not self.session.is_live):
            for control in self._controls.values():
                with suppress(OSError):
                    dismiss_through(control)
            if self.sampler:
                self.sampler.end()
                self.sampler = None
            if self.counter:
                self.counter.end()
                self.counter = None
            if self.follower:
                self.follower.end()
        if is_deleted:  # Yama may have kept `pex stop` from the jobs that this process launched.
            steering.release(self.session, self.watch)
        if is_deleted and leftovers.is_owned_by(self.session.memory, os.geteuid()):
            leftovers.remove_memory(self.session.memory)

    def round(self) -> float | None:
        """Under the lock. Returns the seconds until the next, or None if the session has been stopped."""
        if not self.session.is_live or (timeline := self.session.read_timeline()).stopped:
            return None
        began = time.thread_time()
        self.watch.load()
        self.watch.look(timeline, counts=timeline.state is SessionState.COLLECTING)
        self.watch.save()
        self.sample_jobs()
        pause = (time.thread_time() - began) * _PAUSE_FOR_EACH_S_OF_WORK
        if any(sighting.awaits_agent for sighting in self.watch.running):
            from pex.collector.joining import join_awaiting  # A launched command need not wait for it.

            join_awaiting(self.session, self.watch, self.service)
            self.sample_jobs()
        self.hold_sites()
        self.watch.save()
        with suppress(PexError):  # A full disk must not end the session.
            self._retire_if_worthwhile()
            self._checkpoint_if_due()
        shortest = _SHORTEST_PAUSE_BY_NAME_S if self.watch.scope.goes_by_name else _SHORTEST_PAUSE_S
        return max(shortest, min(pause, _LONGEST_PAUSE_S))

    def _retire_if_worthwhile(self) -> None:
        definition, sites = self.session.definition, self.session.sites()
        is_trace = definition.type == "*TRACE"
        if is_trace and not definition.wrap:  # Its events point into the areas for good.
            return
        used = sum(site.control().storage_used for site in sites)
        has_grown = used - self._storage_at_last_retiring > areas_bytes(definition) / 10
        areas = sum(len(site.area_names()) for site in sites) - len(self.watch.running)
        are_many = areas >= _AREAS_WORTH_RETIRING and not is_trace
        if definition.merge_jobs and (are_many or (has_grown and areas > 0)):
            from pex.collector.harvest import Harvest  # With numpy, which most runs need only at their end.

            self._storage_at_last_retiring = used
            Harvest(self.session, self.watch).retire_ended_jobs()

    def _checkpoint_if_due(self) -> None:
        began = time.monotonic()
        if began >= self._next_checkpoint:
            self._next_checkpoint = began + _CHECKPOINT_INTERVAL_S
            steering.save(steering.gather(self.session, self.watch), self.session.checkpoint, replace=True)
            self._next_checkpoint += (time.monotonic() - began) * _PAUSE_FOR_EACH_S_OF_WORK
