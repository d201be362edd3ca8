"""A session's own command, from its launch to its end."""

import os
import signal
from collections.abc import Iterable
from contextlib import suppress

from pex.collector import steering
from pex.collector.accounting import read_stat
from pex.collector.kin import Kin
from pex.collector.launch import launch, reap
from pex.collector.layout import SessionState
from pex.collector.runner import Runner
from pex.collector.sampling.sampler import allow_many_descriptors
from pex.collector.session import SessionGone


class Command:
    def __init__(self, runner: Runner, *, blocked: Iterable[int], background: bool) -> None:
        """Switches collection on, unless the session is to start suspended, and launches. Call under the lock."""
        self._runner = runner
        self.status: int | None = None
        session, watch = runner.session, runner.watch
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored there would be no status to wait for.
        watch.pass_over_all_but()
        if not session.plan.request.suspended:
            steering.change_state(session, watch, SessionState.COLLECTING)
        self._timeline = timeline = session.read_timeline()
        if runner.counter:
            runner.counter.follow_launch()
        if runner.follower:
            runner.follower.follow_launch()
        self.pid = launch(
            session.plan.request.command,
            session.own_site,
            timeline,
            blocked=blocked,
            background=background,
            with_agent=not (runner.counter and runner.counter.would_count_agent),
        )
        watch.kin = Kin(session.memory, self.pid)
        if stat := read_stat(self.pid):
            if runner.sampler:
                runner.sampler.follow(self.pid, stat.born, is_new=True)
                allow_many_descriptors()
            watch.add(self.pid, stat, timeline, counts=timeline.state is SessionState.COLLECTING)
        watch.save()

    def has_ended(self) -> bool:
        if self.status is None and os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            ended = self._timeline.now()
            with suppress(SessionGone, OSError):
                self._take_last_look(ended)
            self.status = reap(self.pid, self._runner.session.own_site, self._timeline)
        return self.status is not None

    def _take_last_look(self, tick: int) -> None:
        """Its counters go when it is reaped, and a program without the agent has told nobody of them."""
        session, watch = self._runner.session, self._runner.watch
        with session.locked():
            if session.is_live:
                counts = session.read_timeline().state is SessionState.COLLECTING
                for sighting in watch.load().running:
                    if sighting.pid == self.pid and sighting.ended_tick is None:
                        watch.look_at(sighting, tick, counts=counts)
                watch.save()
