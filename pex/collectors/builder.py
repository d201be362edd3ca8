"""A collection in the making, as the collectors see it while they read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pex.abi.store import JobEntry
from pex.collectors.counts import Counts
from pex.collectors.wording import subject
from pex.model.collection import Collection
from pex.model.columns import Column, empty_column
from pex.session.process_table import SAMPLE_IT, ProcessEntry
from pex.session.scope import Scope
from pex.session.session import Session
from pex.session.timeline import Timeline

_SLACK_NS = 10**9
"""A job may be seen to begin or end this much later than it did, and its pid is not given out again so soon."""


@dataclass
class CollectionBuilder:
    """First every collector reads. Then the collection is given its jobs, and then the steps are run."""

    session: Session
    scope: Scope
    timeline: Timeline
    now: int
    """The tick up to which the collection reaches."""
    processes: list[ProcessEntry]
    collection: Collection
    steps: list[Callable[[], None]] = field(default_factory=list)
    jobs: dict[ProcessEntry, int] = field(default_factory=dict)
    """For the steps: the processes that have become the collection's jobs, in order, with their numbers."""
    damaged: int = 0
    """How many data areas and stores were left out."""

    counts: Counts = field(default_factory=Counts)
    """The call statistics, which also tell of the hooked jobs and threads."""
    has_all_threads: bool = False
    """Whether a step adds the threads of the jobs without hooks, so that the process monitor's are not needed."""
    needs_agent: bool = False
    """Whether the collection is incomplete if the agent could not follow a job into a program."""
    without_agent: str = SAMPLE_IT
    """How the warning about such a job ends."""
    survives_signals: bool = True
    """Whether nothing is lost when a parent dismisses its child with a signal."""
    profile_steps: list[Callable[..., None]] = field(default_factory=list)
    """Each adds stacks to the profile before it is symbolized."""
    sampled_jobs: dict[int, int] = field(default_factory=dict)
    """From the sampler's numbers for jobs to the collection's."""
    sample_rows: Column = field(default_factory=empty_column)
    """From the sampler's nodes to the rows of the profile's stacks, or NONE."""

    def job_numbers(self, processes: Sequence[ProcessEntry]) -> dict[int, int]:
        """From the indexes in that list to the collection's jobs, which may be fewer."""
        return {index: self.jobs[process] for index, process in enumerate(processes) if process in self.jobs}

    def warn_of(self, processes: Sequence[ProcessEntry], sentence: str) -> bool:
        """For the steps: ends a warning about those that are jobs of the collection. Returns whether any is."""
        if jobs := [self.collection.jobs[number] for number in self.job_numbers(processes).values()]:
            self.collection.warnings.append(f"{subject(jobs)} {sentence}")
        return bool(jobs)

    def may_be(self, process: ProcessEntry, job: JobEntry) -> bool:
        """Whether a recorder's job, which has the pid of that process, ran at the same time."""
        at = self.timeline.tick_at
        began_in_time = not job.ended_ns or process.began_tick <= at(job.ended_ns + _SLACK_NS)
        return began_in_time and (not process.ended_tick or process.ended_tick >= at(job.first_ns - _SLACK_NS))
