"""Jobs (processes) and their threads."""

from dataclasses import dataclass, field
from enum import IntEnum
from signal import SIGPIPE, SIGTERM

from pex.model.memory import MemoryUse
from pex.model.metrics import WAIT_CAUSES

Usage = dict[str, int]
"""Figures by the names in `JOB_METRICS`. One that was not measured is absent."""
UNKNOWN_THREAD = "unknown thread"
"""The name of a `Thread` with no id that has an event, such as a fatal signal, of a thread that is not known."""


class Method(IntEnum):
    """How a job was measured. The numbers are stored in collections."""

    OUTSIDE = 1
    """By the kernel's accounting alone. Its I/O counts, if any, take in pipes, sockets and terminals."""
    JOB_LEVEL = 2
    """The agent was in the job and counted its file I/O, but hooked no procedures."""
    HOOKS = 3
    """The agent counted its procedures."""
    SAMPLES = 4
    """The job was sampled. Its I/O counts are the kernel's, as for OUTSIDE."""
    SAMPLES_AND_IO = 5
    """The job was sampled, and the agent counted its file I/O as for JOB_LEVEL."""
    SMF = 6
    """A job or an MQ connection on z/OS, imported from its records. It has no process id, and `pid` is 0."""


@dataclass
class Job:
    pid: int
    name: str
    """The process's name, or the script or module that its interpreter runs."""
    user: str
    command: str
    method: Method
    joined_ns: int
    """When measuring began, counted from the start of the collection."""
    parent: int | None = None
    """The index of its parent in `Collection.jobs`, always a lower one; None if the parent is not there."""
    runtime: str = ""
    """For example `CPython 3.13.0`."""
    ended: bool = False
    """False if it was still running when collection stopped."""
    exit_status: int | None = None
    """As a shell gives it: 128 + the signal for a killed job. None if it is running, or nobody saw its status."""
    signal: int | None = None
    """The one that killed it, or that of a crash in whose handler it exited."""
    usage: Usage = field(default_factory=dict)
    """The whole job while collection was on, by the kernel's count: the hooks' cost is still in it."""
    origin: int = 0
    """The index in `Collection.origins_or_self`."""
    system: str = ""
    """On z/OS, like the next two: the id of the system that it ran on."""
    job_id: str = ""
    """As JES gave it. For an MQ connection, its channel."""
    abend: str = ""
    """The code of its first step that ended abnormally, such as `S0C7`. It then has no `exit_status`."""
    cpu_before_join_ns: int | None = None
    """The CPU time that an attached job used in the session before its hooks were in."""
    preparing_ns: int = 0
    """How long the job waited for pex to prepare native code. Its elapsed time leaves that out."""
    memory: MemoryUse | None = None
    """What its peak was made of, if its heap was tracked."""

    @property
    def end_ns(self) -> int:
        """When measuring ended, counted from the start of the collection."""
        return self.joined_ns + self.preparing_ns + self.usage.get("elapsed", 0)

    @property
    def ended_without_exiting(self) -> bool:
        """The agent would have told of an exit, and nobody saw a signal."""
        return self.ended and self.exit_status is None and self.method is Method.HOOKS

    @property
    def was_dismissed(self) -> bool:
        """Whether a child was ended as a pool ends its idle workers, or a pipeline its earlier stages."""
        return self.parent is not None and self.signal in (SIGTERM, SIGPIPE)

    @property
    def handled_its_crash(self) -> bool:
        return self.signal is not None and self.exit_status not in (None, 128 + self.signal)


@dataclass
class Thread:
    job: int
    """The index in `Collection.jobs`."""
    tid: int | None
    """None if this entry pools several short-lived threads, or stands for one that is not known."""
    name: str
    usage: Usage = field(default_factory=dict)
    """With hooks, the time in counted procedures, less the hooks' cost. Without, the kernel's count."""
    is_shared: bool = False
    """In a merged collection, it owns what had no thread in one origin. `job` then only says which origin."""


def divided(wait_ns: int, causes: list[int]) -> Usage:
    """The causes, scaled down to the wait if they exceed it. What they leave, as at a job's start, is `other`."""
    if (whole := sum(causes)) > wait_ns:
        causes = [time * wait_ns // whole for time in causes]
    usage = {metric.name: time for metric, time in zip(WAIT_CAUSES.values(), causes, strict=True)}
    usage[max(usage, key=usage.__getitem__) if whole > wait_ns else WAIT_CAUSES["other"].name] += wait_ns - sum(causes)
    return usage
