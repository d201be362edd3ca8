"""What has been seen of one job from outside."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psutil

from pex.collector.accounting import (
    Stat,
    process_cpu_ns,
    process_usage,
    read_stat,
    status_field,
    thread_calls,
    thread_usage,
)
from pex.model.job import Usage
from pex.model.metrics import PEAK_MEMORY


@dataclass
class Meter:
    """The kernel's running totals for a job or thread, less what it used while collection was off."""

    name: str
    first_tick: int
    last_tick: int
    """When the totals were last known to hold."""
    totals: Usage = field(default_factory=dict)
    uncounted: Usage = field(default_factory=dict)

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
class Sighting:
    pid: int
    born: int
    parent: int
    meter: Meter
    own_pid: int = 0
    """The pid that it knows itself by, which is another in a PID namespace of its own."""
    uid: int = 0
    uids: list[int] = field(default_factory=list)
    """All that it has been seen with: real, effective and saved."""
    arguments: list[str] = field(default_factory=list)
    threads: dict[int, Meter] = field(default_factory=dict)
    ended_tick: int | None = None
    is_chosen: bool = False
    """By pid or by name, or as a later child of one that was."""
    awaits_agent: bool = False
    note: str = ""
    """Why the agent is not in it."""
    signal: int | None = None

    @classmethod
    def first(cls, pid: int, stat: Stat, since: int) -> "Sighting":
        own_pid = int((status_field(pid, "NSpid") or ["0"])[-1]) or pid  # The kernel says 0 of one being reaped.
        return cls(pid, stat.born, stat.parent, Meter(stat.name, since, since), own_pid)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Sighting":
        threads = {int(tid): Meter(**meter) for tid, meter in stored["threads"].items()}
        return cls(**{**stored, "meter": Meter(**stored["meter"]), "threads": threads})

    def is_foreign_to(self, site_uid: int) -> bool:
        """Whether what that user's site says of it must be a lie."""
        return bool(self.uids) and site_uid not in (os.geteuid(), *self.uids)

    def look(self, tick: int, *, counts: bool, with_calls: bool = False) -> bool:
        """Reads it again. Returns False if it has not run since the last look, which takes one system call to learn."""
        cpu_ns = process_cpu_ns(self.pid)
        previous_tick = self.meter.last_tick
        if cpu_ns is not None and cpu_ns == self.meter.totals.get("cpu"):
            for meter in (self.meter, *self.threads.values()):
                if meter.last_tick == previous_tick:
                    meter.last_tick = tick
            return False
        stat = read_stat(self.pid)
        if cpu_ns is None or stat is None or stat.born != self.born:
            self.ended_tick = tick
            return True
        self.meter.update(process_usage(self.pid, stat, cpu_ns), tick, counts=counts)
        for tid, (name, totals) in thread_usage(self.pid).items():
            meter = self.threads.setdefault(tid, Meter(name, previous_tick, tick))
            meter.name = name
            meter.update(totals | thread_calls(self.pid, tid) if with_calls else totals, tick, counts=counts)
        self.meter.name = stat.name
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            uids = process.uids()
            self.uid, self.uids = uids.real, sorted({*self.uids, *uids})
            self.arguments = process.cmdline() or self.arguments
        if stat.is_zombie:
            self.ended_tick = tick
        return True
