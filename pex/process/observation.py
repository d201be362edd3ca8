"""What has been seen of one job from outside."""

import os
from dataclasses import dataclass, field
from typing import Any

from pex.model.job import Usage
from pex.model.metrics import PEAK_MEMORY
from pex.process.own_io import OwnIo
from pex.process.procfs import (
    Stat,
    arguments_of,
    has_not_run,
    process_cpu_ns,
    read_stat,
    status_field,
    thread_usage,
    uids_of,
)


@dataclass
class Meter:
    """The kernel's running totals for a job or thread, less what it used while collection was off."""

    name: str
    first_tick: int
    last_tick: int
    """When the totals were last known to hold."""
    totals: Usage = field(default_factory=dict)
    uncounted: Usage = field(default_factory=dict)
    queued_ns: int = 0
    """A thread's time on the run queue since it began, at the last look that counted."""

    def update(self, totals: Usage, tick: int, *, counts: bool) -> None:
        """`counts` says whether the growth since the last reading belongs to the collection."""
        if not counts:
            for name in totals.keys() - {PEAK_MEMORY.name}:
                self.uncounted[name] = self.uncounted.get(name, 0) + totals[name] - self.totals.get(name, 0)
        self.totals |= totals
        self.last_tick = tick

    def counted(self, totals: Usage) -> Usage:
        return {name: max(0, total - self.uncounted.get(name, 0)) for name, total in totals.items()}


@dataclass
class Observation:
    pid: int
    born: int
    parent: int
    meter: Meter
    own_pid: int = 0
    """The pid that the job knows itself by, which is another in a PID namespace of its own."""
    uid: int = 0
    uids: list[int] = field(default_factory=list)
    """All the user ids that the job has been seen with: real, effective and saved."""
    arguments: list[str] = field(default_factory=list)
    threads: dict[int, Meter] = field(default_factory=dict)
    ended_tick: int | None = None
    is_chosen: bool = False
    """Whether the job was chosen by pid or by name, or descends from one that was."""
    awaits_agent: bool = False
    note: str = ""
    """Why the agent is not in the job."""
    signal: int | None = None
    was_struck_in_first_thread: bool = False
    io: OwnIo = field(default_factory=OwnIo)
    is_late: bool = False
    """Whether the job was chosen after the session's start, and has run uncounted until it was joined."""
    cpu_before_session_ns: int = 0
    outlived_command: bool = False
    last_seen_tick: int | None = None
    """If the job ended while there was no runner, the last look that found it running."""
    lost_agent: bool = False
    """Whether the job was found in a program that it had started without its agent's knowledge."""

    @classmethod
    def first(cls, pid: int, stat: Stat, since: int) -> "Observation":
        own_pid = int((status_field(pid, "NSpid") or ["0"])[-1]) or pid  # The kernel says 0 of one being reaped.
        return cls(pid, stat.born, stat.parent, Meter(stat.name, since, since), own_pid)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Observation":
        threads = {int(tid): Meter(**meter) for tid, meter in stored["threads"].items()}
        return cls(**{**stored, "meter": Meter(**stored["meter"]), "threads": threads, "io": OwnIo(**stored["io"])})

    @property
    def key(self) -> tuple[int, int]:
        return self.pid, self.born

    def is_foreign_to(self, site_uid: int) -> bool:
        """Whether what that user's site says of this job must be a lie."""
        return bool(self.uids) and site_uid not in (os.geteuid(), *self.uids)

    def miss_end(self, last_look: int) -> None:
        self.last_seen_tick = last_look
        for meter in self.threads.values():  # A zombie has been read since.
            meter.last_tick = min(meter.last_tick, last_look)

    def look(self, tick: int, *, counts: bool, with_calls: bool = False) -> bool:
        """Reads the job again. Returns False if it has not run since the last look, which one system call tells."""
        cpu_ns = process_cpu_ns(self.pid)
        previous_tick = self.meter.last_tick
        if has_not_run(cpu_ns, self.meter.totals.get("cpu")):
            for meter in (self.meter, *self.threads.values()):
                if meter.last_tick == previous_tick:
                    meter.last_tick = tick
            return False
        stat = read_stat(self.pid)
        if cpu_ns is None or stat is None or stat.born != self.born:
            self.ended_tick = tick
            return True
        threads = thread_usage(self.pid)
        usage = {"cpu": cpu_ns, "faults": stat.faults} | self.io.read(self.pid, list(threads), stat.children_usage)
        if peak := status_field(self.pid, "VmHWM"):
            usage[PEAK_MEMORY.name] = int(peak[0]) * 1024
        self.meter.update(usage, tick, counts=counts)
        for tid, (name, totals, queued_ns) in threads.items():
            meter = self.threads.setdefault(tid, Meter(name, previous_tick, tick))
            meter.name, meter.queued_ns = name, queued_ns if counts else meter.queued_ns
            if with_calls and (io := self.io.threads.get(str(tid))):
                totals |= {"read_calls": io["sync_io"], "write_calls": io["async_io"]}
            meter.update(totals, tick, counts=counts)
        self.meter.name, self.was_struck_in_first_thread = stat.name, stat.took_core_signal
        self.arguments = arguments_of(self.pid) or self.arguments
        if uids := uids_of(self.pid):
            self.uid, self.uids = uids[0], sorted({*self.uids, *uids})
        if stat.is_zombie:
            self.ended_tick = tick
        return True
