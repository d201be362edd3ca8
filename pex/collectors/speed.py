"""Measuring the machine's speed, which `pex compare` needs to tell slower code from a slower processor.

Each processor of a shared machine changes its speed by itself, within milliseconds. So a fixed piece of work is timed
on the processors that run the jobs, as they run: by the agent between its hooks (agent/calls/time/pace.c), and by the
runner for the CPU time in which no hook runs, as in a long loop or a sampled job.
"""

import ctypes
import os
import random
import struct
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from pex.abi.libraries import load
from pex.abi.session import Control
from pex.collectors.interface import Collector
from pex.model.speed import Speed
from pex.process.agent import AGENT
from pex.process.observation import Observation
from pex.process.procfs import process_cpu_ns, read_stat
from pex.process.untrusted import figure
from pex.session.since import Since
from pex.session.timeline import Timeline

if TYPE_CHECKING:
    from pex.collectors.builder import CollectionBuilder

_WEIGHT_TICKS, _RATE_SCALE = 1 << 10, 1 << 20
"""The units of the sums in the control file. See `pace_report`."""
_PLAUSIBLE_PS = range(10**3, 10**10)
_PROBED = "speed"
"""In the session's memory: the runner's readings so far, as the members of a `Speed`."""
_PROBED_RECORD = struct.Struct("3Q")
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.004, 0.1
_PAUSE_FOR_EACH_S_OF_RUN = 0.01
"""A reading takes the processor from a job for some microseconds, so a long run gets them ever more seldom."""
_PAUSE_FOR_EACH_S_OF_WORK = 20 if len(os.sched_getaffinity(0)) > 1 else 100
"""On a single processor, all of the probe's own time is taken from the job."""
_MOST_THREADS = 8
_STALE_S = 5.0
_LEAST_UNMEASURED_NS = 1_000_000
_CLOCK_LAG_NS = 50_000_000
"""How far the agents' sums can be ahead of the jobs' CPU clocks, which are read earlier and move only at a tick."""


def _of_agents(control: Control, timeline: Timeline) -> Speed | None:
    if not (weight := control.speed_readings) or not control.speed_rates:
        return None
    harmonic = timeline.ns(1000 * weight * _RATE_SCALE // control.speed_rates)
    mean = timeline.ns(1000 * control.speed_ticks // weight)
    is_plausible = harmonic in _PLAUSIBLE_PS and mean in _PLAUSIBLE_PS  # A job can write anything there.
    return Speed(figure(timeline.ns(weight * _WEIGHT_TICKS)), harmonic, mean) if is_plausible else None


class SpeedProbe(Collector):
    """A thread of the runner that visits the processors of a launched command's busy threads.

    The probe keeps away from jobs that were attached to, from processors that pex itself may not use, and from a trace
    of task switches, which would list its visits.
    """

    def start(self) -> None:
        session = self.session
        self._timeline = session.read_timeline()
        self._cpu_of_thread: dict[tuple[int, int], int] = {}
        self._busy: list[tuple[int, int]] = []
        """Each thread's pid and tid."""
        self._followed_at = 0.0
        self._has_work = threading.Event()
        self._needs_thread = bool(session.plan.request.command) and "switch" not in session.definition.events

    def follow(self, jobs: Sequence[Observation]) -> None:
        """Chooses the threads that are new, or have used most CPU time since the last call."""
        before = self._cpu_of_thread
        self._cpu_of_thread = now = {
            (observation.pid, tid): meter.totals.get("cpu", 0) - meter.uncounted.get("cpu", 0)
            for observation in jobs
            for tid, meter in observation.threads.items()
        }
        growth = {key: cpu_ns - before.get(key, -1) for key, cpu_ns in now.items() if cpu_ns != before.get(key)}
        self._busy = sorted(growth, key=growth.__getitem__)[-_MOST_THREADS:]
        self._followed_at = time.monotonic()
        if self._busy:
            self._has_work.set()
        if self._busy and self._needs_thread:
            self._needs_thread = False
            with suppress(RuntimeError, OSError):  # With no room for these, the agent's readings must do.
                (self.session.memory / _PROBED).touch(0o600)
                threading.Thread(target=self._run, name="speed", daemon=True).start()

    def read(self, builder: "CollectionBuilder", since: Since) -> None:
        parts = [_of_agents(site.control(), builder.timeline) for site in self.session.sites()]
        with suppress(OSError, struct.error):
            parts.append(Speed(*_PROBED_RECORD.unpack((self.session.memory / _PROBED).read_bytes())))
        builder.collection.speed = Speed.together(parts)

    def _run(self) -> None:
        path, site = self.session.memory / _PROBED, self.session.own_site
        with suppress(OSError), site.open("control") as control, path.open("r+b") as file:
            self._probe(control, file.fileno())

    def _probe(self, control: int, file: int) -> None:
        timeline = self._timeline
        time_work_on = load(ctypes.CDLL, AGENT, "The agent").pex_time_work_on
        began, unmeasured, total = time.monotonic(), _Unmeasured(timeline, control), None
        worked_s = time.thread_time()
        while True:
            if not self._busy or time.monotonic() > self._followed_at + _STALE_S:
                self._has_work.clear()
                self._has_work.wait()
            before_s, worked_s = worked_s, time.thread_time()
            by_age = (time.monotonic() - began) * _PAUSE_FOR_EACH_S_OF_RUN
            by_cost = (worked_s - before_s) * _PAUSE_FOR_EACH_S_OF_WORK
            time.sleep(min(max(by_age, by_cost, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S))
            busy = self._busy
            if not unmeasured.is_due({pid for pid, _ in busy}):
                continue
            stats = (read_stat(*thread) for thread in random.sample(busy, len(busy)))
            processor = next((stat.processor for stat in stats if stat and stat.state == b"R"), None)
            if processor is not None and (ticks := time_work_on(processor, timeline.uses_cycles)):
                work_ps = timeline.ns(1000 * ticks)
                if total := Speed.together([total, Speed(unmeasured.take(), work_ps, work_ps)]):
                    os.pwrite(file, _PROBED_RECORD.pack(total.cpu_ns, total.work_ps, total.mean_work_ps), 0)


class _Unmeasured:
    """The jobs' CPU time that no reading stands for yet."""

    def __init__(self, timeline: Timeline, control: int) -> None:
        self._timeline, self._control = timeline, control
        self._cpu_of_job: dict[int, int] = {}
        self._agents_ns = self._ns = 0

    def is_due(self, pids: set[int]) -> bool:
        """Whether the agents have left enough CPU time unmeasured for a reading."""
        before = self._cpu_of_job
        self._cpu_of_job = {pid: cpu_ns for pid in pids if (cpu_ns := process_cpu_ns(pid)) is not None}
        used_ns = sum(max(0, cpu_ns - before.get(pid, cpu_ns)) for pid, cpu_ns in self._cpu_of_job.items())
        weight = int.from_bytes(os.pread(self._control, 8, Control.speed_readings.offset), "little")
        agents_ns = self._timeline.ns(weight * _WEIGHT_TICKS)
        left_ns, self._agents_ns = used_ns - max(0, agents_ns - self._agents_ns), agents_ns
        self._ns = max(self._ns + left_ns, -_CLOCK_LAG_NS)
        return self._ns > max(used_ns // 2, _LEAST_UNMEASURED_NS)

    def take(self) -> int:
        taken, self._ns = self._ns, 0
        return taken
