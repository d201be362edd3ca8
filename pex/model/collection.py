"""A collection: all that one session measured, and all that a report needs."""

from dataclasses import dataclass, field
from datetime import datetime

from pex.model.events.trace import Trace
from pex.model.heap import Heap
from pex.model.job import Job, Thread
from pex.model.native import NativeObject, SkippedFunction
from pex.model.samples.located import LocatedStacks
from pex.model.samples.profile import Profile
from pex.model.speed import Speed
from pex.model.sql import Executions
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol


@dataclass(frozen=True)
class Machine:
    host: str
    kernel: str
    architecture: str
    processor: str
    processors: int
    memory_bytes: int


@dataclass(frozen=True)
class Origin:
    """One of the collections that a merged one was made from. The members mean what they do in `Collection`."""

    name: str
    definition: str
    command: str
    machine: Machine
    started: datetime
    elapsed_ns: int
    overhead_removed_ns: int | None
    lost: int
    intact: bool
    offset_ns: int = 0
    """What was added to its times. On Linux, each origin begins where the one before it ended."""
    lost_more: bool = False

    @property
    def total_lost(self) -> int | None:
        return None if self.lost_more else self.lost

    @property
    def complete(self) -> bool:
        return self.intact and not self.lost_more


@dataclass
class Collection:
    name: str
    type: str
    """`*STATS`, `*PROFILE` or `*TRACE`."""
    definition: str
    """The definition's name."""
    definition_text: str
    """The definition with its defaults, as TOML."""
    command: str
    """The command that the session started, quoted for a shell; empty if it started none."""
    machine: Machine
    pex_version: str
    started: datetime
    """With the collecting machine's offset from UTC."""
    elapsed_ns: int
    """How long collection was on: suspended time is left out."""
    hierarchical: bool = False
    """Whether call paths were kept."""
    merge_jobs: bool = True
    """Whether reports add up the jobs' figures unless told otherwise."""
    overhead_removed_ns: int | None = None
    """The hooks' cost, already subtracted from the procedures' times. None if nothing was hooked."""
    lost: int = 0
    """Events or samples that were dropped."""
    lost_more: bool = False
    """Counting stopped or never began in some job, so an unknown number of calls are missing beyond `lost`."""
    intact: bool = True
    """False if a job was killed or data was cut."""
    warnings: list[str] = field(default_factory=list)
    """Whole sentences on what is missing or uncertain."""
    command_status: int | None = None
    """As a shell gives it, also if `job` leaves the command out. Of merged runs, the highest. None if not known."""
    speed: Speed | None = None
    """None if it was not measured, in this collection or in one of those that were merged into it."""

    jobs: list[Job] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    tree: StackTable = field(default_factory=StackTable)
    """The call paths, if `hierarchical`. A FOLDED row holds, as its own, all the figures of the paths it stands for."""
    procedures: StackTable = field(default_factory=StackTable)
    """Every call of a flat collection. In a hierarchical one, what the tree's FOLDED rows hold, by procedure.

    All its rows are roots. Its cumulative figures credit recursion once, also where the outer call is in the tree."""
    has_sql: bool = False
    """Whether SQL statements were timed."""
    sql: list[Executions] = field(default_factory=list)
    slowest: StackTable = field(default_factory=StackTable)
    """The slowest requests, as `slowest.py` describes them."""
    objects: list[NativeObject] = field(default_factory=list)
    skipped: list[SkippedFunction] = field(default_factory=list)
    profile: Profile | None = None
    """The samples of a *PROFILE collection, or of a trace that took some."""
    trace: Trace | None = None
    """The events of a *TRACE collection."""
    heap: Heap | None = None
    """The heap's totals, if they were kept. A trace of format 1.2 has only the events."""
    origins: list[Origin] = field(default_factory=list)
    """Empty unless it was made by merging. `machine` is then their sum, and its `host` says how many, if several."""

    @property
    def complete(self) -> bool:
        """Whether nothing is missing. A job that could never be counted cuts no data, but its calls are missing."""
        return self.intact and not self.lost_more

    @property
    def has_exact_counts(self) -> bool:
        """Whether a text may call the counts exact. Lost samples cost no calls."""
        return self.complete and not (self.lost and not self.profile)

    @property
    def origins_or_self(self) -> list[Origin]:
        """What `Job.origin` is an index in."""
        described = (self.name, self.definition, self.command, self.machine, self.started)
        figures = (self.elapsed_ns, self.overhead_removed_ns, self.lost, self.intact)
        return self.origins or [Origin(*described, *figures, lost_more=self.lost_more)]

    @property
    def end_ns(self) -> int:
        """The time at which it ends, which is past `elapsed_ns` if it was suspended."""
        ends = [self.elapsed_ns, *(job.end_ns for job in self.jobs)]
        if profile := self.profile:
            timed = profile.timed_samples.of_threads()
            ends.append(int((timed.time_ns + timed.count * profile.interval_ns).max(initial=0)))
        if self.trace and (events := next(self.trace.batches_from_end(), None)):
            ends.append(int(events.time_ns[-1]) + 1)
        return max(ends)

    @property
    def has_calls(self) -> bool:
        """Whether any procedure was counted."""
        return bool(len(self.tree) or len(self.procedures))

    @property
    def located_stacks(self) -> list[LocatedStacks]:
        """The parts whose frames have lines and addresses."""
        return [part for part in (self.profile, self.heap) if part]

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys(origin.machine.host for origin in self.origins_or_self))
