"""A session's own command, from its launch to its end."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from pex.abi.session import SessionState
from pex.process.observation import Observation
from pex.process.orphans import Orphans
from pex.process.procfs import io_counters, io_of_the_departed, read_stat
from pex.runner import lifecycle
from pex.runner.early_imports import imports_paused
from pex.runner.launch import launch, reap
from pex.runner.loop import Runner
from pex.session.session import SessionGone


class Command:
    def __init__(self, runner: Runner, *, blocked: Iterable[int], background: bool) -> None:
        """Switches collection on, unless the session is to start suspended, and launches. Call under the lock."""
        self._runner = runner
        self.status: int | None = None
        session, monitor = runner.session, runner.monitor
        monitor.ignore_all_but()
        if not session.plan.request.suspended:
            lifecycle.change_state(session, monitor, SessionState.COLLECTING)
        self._timeline = timeline = session.read_timeline()
        self.pid = launch(session, runner.collectors, blocked=blocked, background=background)
        monitor.orphans = Orphans(session.memory, self.pid)
        if stat := read_stat(self.pid):
            for collector in runner.collectors:
                collector.after_launch(self.pid, stat.born)
            monitor.add(self.pid, stat, timeline, counts=timeline.is_on)
        runner.follow_jobs()
        monitor.save()

    def has_ended(self) -> bool:
        change = self.status is None and os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if change and change.si_code != os.CLD_TRAPPED:  # Another of our threads may be tracing it.
            self._reap()
        return self.status is not None

    def _reap(self) -> None:
        """Takes a last look first: the counters go with the zombie, and a static program has told nobody of them."""
        session, monitor, ended = self._runner.session, self._runner.monitor, self._timeline.now()
        with ExitStack() as stack:
            with suppress(SessionGone, OSError):
                stack.enter_context(session.locked())
                counts = session.read_timeline().is_on
                stack.callback(monitor.load().save)
                for observation in monitor.running:
                    if observation.pid == self.pid and observation.ended_tick is None:
                        monitor.look_at(observation, ended, counts=counts)
                if not io_counters(self.pid) and (zombie := monitor.reopen(self.pid)):
                    stack.enter_context(imports_paused())
                    stack.enter_context(_taking_io_as_reaped(zombie, counts=counts))
            self.status = reap(self.pid, session.own_site, self._timeline)


@contextmanager
def _taking_io_as_reaped(zombie: Observation, *, counts: bool) -> Iterator[None]:
    """Most kernels show a zombie's I/O to root alone, but all add it to that of the process that reaps it."""
    stat, threads, before = read_stat(zombie.pid), os.listdir("/proc/self/task"), io_of_the_departed()
    yield
    if stat and before and (after := io_of_the_departed()) and threads == os.listdir("/proc/self/task"):
        zombie.io.advance({name: after[name] - before[name] for name in after}, {}, stat.children_usage)
        zombie.meter.update(zombie.io.own, zombie.meter.last_tick, counts=counts)
