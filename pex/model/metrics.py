"""The metrics and labels, each declared once. Records, reports, merging and exports are driven by these tables."""

from dataclasses import dataclass
from enum import Enum, Flag


class Unit(Enum):
    NANOSECONDS = "ns"
    BYTES = "bytes"
    COUNT = "count"


class Time(Flag):
    """The part of a thread's time that a metric holds. A count that holds any is one of samples."""

    NONE = 0
    CPU = 1
    WAIT = 2
    ELAPSED = CPU | WAIT
    SUSPENDED = 4
    """The time of async tasks, beside their thread's."""


@dataclass(frozen=True)
class Metric:
    name: str
    unit: Unit
    title: str
    is_peak: bool = False
    """A peak combines by taking the largest. Every other metric adds up."""
    time: Time = Time.NONE
    stays_in_task: bool = False
    """Whether a cumulative figure leaves out the tasks that the code started, which run side by side with it."""
    noise: int = 0
    """For a count or a size that varies between runs of the same code, the rise that never counts in a comparison."""

    @property
    def noise_floor(self) -> int:
        """The rise that never counts, in the unit of `column`. It is 0 for an exact metric, and no time is exact."""
        return 5000 if self.unit is Unit.NANOSECONDS else self.noise

    @property
    def is_sampled(self) -> bool:
        return self.unit is Unit.COUNT and bool(self.time)

    @property
    def column(self) -> str:
        """The name in reports, which give times in microseconds."""
        return f"{self.name}_us" if self.unit is Unit.NANOSECONDS else self.name


@dataclass(frozen=True)
class Label:
    """A number that describes a row of a stack table, and is never added up."""

    name: str


CALLS = Metric("calls", Unit.COUNT, "calls")
"""0 for a frame that was already running when collection began, or a generator that was only resumed."""
CALLS_MADE = Metric("calls_made", Unit.COUNT, "calls made")
UNFINISHED = Metric("unfinished", Unit.COUNT, "unfinished")
"""How many threads were still inside when the job died or collection stopped. A recursion counts once."""
ELAPSED = Metric("elapsed", Unit.NANOSECONDS, "elapsed", time=Time.ELAPSED)
CPU = Metric("cpu", Unit.NANOSECONDS, "CPU", time=Time.CPU)
WAIT = Metric("wait", Unit.NANOSECONDS, "wait", time=Time.WAIT)
WAIT_CAUSES = {
    cause: Metric(f"wait_{cause}", Unit.NANOSECONDS, f"{title} wait", time=Time.WAIT)
    for cause, title in {
        "runqueue": "run queue",
        "gil": "GIL",
        **{cause: cause for cause in ("lock", "disk", "network", "pipe", "sleep", "child", "other")},
    }.items()
}
"""By the name of the cause, in the order of `abi/causes.h`. Where they were measured, they add up to WAIT."""
AWAIT = Metric("await", Unit.NANOSECONDS, "await", stays_in_task=True)
"""The time for which a coroutine or a greenlet was suspended. It is no part of the thread's time."""
GC = Metric("gc", Unit.NANOSECONDS, "GC", time=Time.CPU)
"""The part of CPU that went to garbage collection."""
SYNC_IO = Metric("sync_io", Unit.COUNT, "sync I/O")
ASYNC_IO = Metric("async_io", Unit.COUNT, "async I/O")
READ_BYTES = Metric("read_bytes", Unit.BYTES, "read")
WRITE_BYTES = Metric("write_bytes", Unit.BYTES, "written")
DISK_BYTES = Metric("disk_bytes", Unit.BYTES, "disk", noise=10**6)
FAULTS = Metric("faults", Unit.COUNT, "faults", noise=100)
PEAK_MEMORY = Metric("peak_memory_bytes", Unit.BYTES, "peak memory", is_peak=True, noise=10**6)
SVC_CALLS = Metric("svc_calls", Unit.COUNT, "system calls")
SAMPLES = Metric("samples", Unit.COUNT, "samples on a processor", time=Time.CPU, noise=10)
WAIT_SAMPLES = Metric("wait_samples", Unit.COUNT, "samples of waiting", time=Time.WAIT, noise=10)
"""Intervals asleep, or ready to run with no processor."""
WAIT_CAUSE_SAMPLES = {
    cause: Metric(f"{each.name}_samples", Unit.COUNT, f"samples of {each.title}", time=Time.WAIT, noise=10)
    for cause, each in WAIT_CAUSES.items()
}
"""By the name of the cause. Where they were measured, they add up to WAIT_SAMPLES."""
AWAIT_SAMPLES = Metric(
    "await_samples", Unit.COUNT, "samples of awaiting", time=Time.SUSPENDED, stays_in_task=True, noise=10
)
"""Each suspended asyncio task has one in each interval."""
ZIIP = Metric("ziip", Unit.NANOSECONDS, "zIIP")
PAGE_OUTS = Metric("page_outs", Unit.COUNT, "page-outs")
CPU_BIAS = Metric("cpu_bias", Unit.NANOSECONDS, "CPU bias")
"""How far the CPU time may be off because the hooks' cost, which was taken out of it, is not known exactly."""
CPU_VARIANCE = Metric("cpu_variance", Unit.COUNT, "CPU variance")
"""In square microseconds: the variance of the CPU time that comes from timing only a sample of short calls."""

CALL_COUNTS = (CALLS, CALLS_MADE, UNFINISHED)
"""The metrics that every table of counted calls has."""

BREAKDOWN_METRICS = (*WAIT_CAUSES.values(), AWAIT, GC)
"""Few paths have these, and collections of format 1.2 have none."""

PROCEDURE_METRICS = (
    *(ELAPSED, CPU, WAIT, SYNC_IO, ASYNC_IO, READ_BYTES, WRITE_BYTES, DISK_BYTES, FAULTS),
    *BREAKDOWN_METRICS,
)
"""Measured for each procedure. There, elapsed is always CPU plus wait."""

ERROR_METRICS = (CPU_BIAS, CPU_VARIANCE)
"""What the margin of a procedure's time is worked out from. Unlike margins, these add up."""

JOB_METRICS = (*PROCEDURE_METRICS, PEAK_MEMORY, SVC_CALLS)
"""Measured for each job and thread. A job's threads run side by side, so its CPU can exceed its elapsed time."""

OPTIONAL_METRICS = (ZIIP, PAGE_OUTS)
"""Only some platforms measure these, for calls and jobs. Reports have their columns only where they were measured."""

SAMPLE_METRICS = (SAMPLES, WAIT_SAMPLES, *WAIT_CAUSE_SAMPLES.values(), AWAIT_SAMPLES)
"""Measured for each stack of a profile. Every profile has the first two, and may lack any that follows them."""

HEAP_METRICS = (
    Metric("allocations", Unit.COUNT, "allocations"),
    Metric("bytes", Unit.BYTES, "allocated"),
    Metric("frees", Unit.COUNT, "frees"),
    Metric("peak_bytes", Unit.BYTES, "held at the peak", noise=10**6),
    Metric("unfreed_blocks", Unit.COUNT, "blocks never freed"),
    Metric("unfreed_bytes", Unit.BYTES, "never freed"),
    Metric("mapped_bytes", Unit.BYTES, "mapped"),
    Metric("still_mapped_bytes", Unit.BYTES, "still mapped"),
)
"""Measured for each stack of the heap. In a job that is still running, what is never freed is what it holds."""
HEAP_VARIANCES = {
    name: Metric(f"{name}_variance", Unit.COUNT, f"variance of {name}")
    for name in ("allocations", "bytes", "frees", "peak_bytes", "unfreed_blocks", "unfreed_bytes")
}
"""By the name of a sampled heap's metric. The variance of a size is divided by `Heap.sample_bytes`, so that it fits."""
LONGEST = Metric("longest", Unit.NANOSECONDS, "longest", is_peak=True)
"""The duration of the longest of some traced operations."""

HEIGHT = Label("height")
"""How many procedures are on a stack. Below a FOLDED symbol, which stands for any number, only the top one is known."""
IS_LAST = Label("is_last")
"""1 where the thread was when its job died or collection stopped, even if the trace had filled before."""

EVENT_LABELS = (HEIGHT, IS_LAST)
"""The labels that every stack of a trace has."""

STARTS_TASK = Label("starts_task")
"""1 for the first frame of a task or a greenlet that its parent started. Cumulative await time stops there."""

PATH_LABELS: tuple[Label, ...] = (STARTS_TASK,)
"""The labels that counted calls and samples may have, and that are stored with them."""


def declared() -> tuple[Metric, ...]:
    return *CALL_COUNTS, *JOB_METRICS, *OPTIONAL_METRICS, *SAMPLE_METRICS, *HEAP_METRICS, LONGEST
