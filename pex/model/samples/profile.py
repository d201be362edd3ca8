"""What a *PROFILE collection adds: samples on stacks of locations in the code, and counts of system calls."""

from dataclasses import dataclass, field, replace

import numpy as np

from pex.model.columns import NONE, Column, Figures, Mask, empty_column, group_ids, sum_by
from pex.model.metrics import AWAIT_SAMPLES, SAMPLE_METRICS, SAMPLES, WAIT_CAUSE_SAMPLES, WAIT_SAMPLES, Metric
from pex.model.samples.located import LocatedStacks

LOWER_BOUNDS = "The counts of system calls are lower bounds."
"""How a warning about counts that are not exact begins."""
BY_HOOKS = "hooks in the C library"
"""The method of counting that sees Python's frames."""

STATES = (SAMPLES, WAIT_SAMPLES, *WAIT_CAUSE_SAMPLES.values(), AWAIT_SAMPLES)
"""The metric for each value of `TimedSamples.waiting`. Files hold these values, so a new one goes at the end."""
RUNNING, FIRST_CAUSE, AWAITING = 0, 2, STATES.index(AWAIT_SAMPLES)


def figures_by_state(stack: Column, state: Column, count: Column, length: int) -> Figures:
    """The metrics of so many stacks, from counts of their samples in each of `STATES`."""
    figures = {each.name: sum_by(stack[state == at], count[state == at], length) for at, each in enumerate(STATES)}
    for cause in WAIT_CAUSE_SAMPLES.values():
        figures[WAIT_SAMPLES.name] += figures[cause.name]
    return figures


@dataclass
class TimedSamples:
    """A job profile's samples in order of time. Its counts add up to those of the stacks, unless storage ran out."""

    time_ns: Column = field(default_factory=empty_column)
    """The time of the first sample, counted from the start of the collection."""
    stack: Column = field(default_factory=empty_column)
    """The row in `Profile.stacks`."""
    count: Column = field(default_factory=empty_column)
    """How many intervals in a row the thread stayed so. Samples of tasks overlap, and all count at `time_ns`."""
    waiting: Column = field(default_factory=empty_column)
    """The index in `STATES`: 0 if the thread was on a processor, and 1 if it waited for a cause that is not known."""

    def __len__(self) -> int:
        return len(self.stack)

    def where(self, kept: Mask) -> "TimedSamples":
        return TimedSamples(self.time_ns[kept], self.stack[kept], self.count[kept], self.waiting[kept])

    def of_threads(self) -> "TimedSamples":
        """Without the samples of suspended tasks."""
        return self.where(self.waiting != AWAITING)


@dataclass
class SystemCalls:
    """One row for each system call and stack that made it."""

    method: str = ""
    """How they were counted: a phrase that can follow "Counted by". Empty if they were not counted."""
    exact: bool = False
    """If not, the counts are lower bounds, and a warning of the collection says what is missing."""
    names: list[str] = field(default_factory=list)
    name: Column = field(default_factory=empty_column)
    """The index in `names`."""
    stack: Column = field(default_factory=empty_column)
    """The row in `Profile.stacks` whose location is the instruction that entered the kernel. It may have no samples."""
    count: Column = field(default_factory=empty_column)

    def __len__(self) -> int:
        return len(self.stack)


@dataclass
class Profile(LocatedStacks):
    """Its stacks have `SAMPLE_METRICS`. `Collection.lost` has the intervals on a processor that gave no sample.

    A program profile keeps no whole stacks. Its rows are roots, or lie below the application statement that led into
    system code or into a miss, with the system's function that it called between them.
    """

    interval_ns: int
    whole_stacks: bool
    method: str
    """How samples were taken: a phrase that can follow "Sampled by"."""
    readings: int
    """How often a thread on a processor was really looked at. One reading counts as several samples if the timer is
    coarser than the interval or the sampler was late. The rate achieved and the margins of error go by this."""
    discarded: int = 0
    """Samples that were taken and not used: the stack changed as it was read."""
    timed_samples: TimedSamples = field(default_factory=TimedSamples)
    system_calls: SystemCalls = field(default_factory=SystemCalls)
    cpu_ns: int | None = None
    """The CPU time in which the readings were taken, which `task` and `trigger` narrow. None stands for the jobs'."""
    node_rows: Column = field(default_factory=empty_column)
    """While a trace is being built: the row of `stacks` for each of the sampler's nodes, or NONE. It is not stored."""

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that were measured."""
        return [metric for metric in SAMPLE_METRICS if metric.name in self.stacks.metrics or not len(self.stacks)]

    @property
    def rows_in_use(self) -> Column:
        return self.system_calls.stack

    def _follow_rows(self, final: Column) -> None:
        self.node_rows = np.append(final, NONE)[self.node_rows]
        timed, calls = replace(self.timed_samples, stack=final[self.timed_samples.stack]), self.system_calls
        self.timed_samples = timed.where(timed.stack != NONE)
        kept = final[calls.stack] != NONE
        stack, name = final[calls.stack[kept]], calls.name[kept]
        group, first = group_ids(stack, name)
        calls.stack, calls.name, calls.count = stack[first], name[first], sum_by(group, calls.count[kept], len(first))
