"""The figures that pex measures, each declared once. Records, reports and exports are driven by these tables."""

from dataclasses import dataclass
from enum import Enum


class Unit(Enum):
    NANOSECONDS = "ns"
    BYTES = "bytes"
    COUNT = "count"


@dataclass(frozen=True)
class Metric:
    name: str
    unit: Unit
    title: str
    is_peak: bool = False
    """A peak combines by taking the largest. Every other metric adds up."""

    @property
    def column(self) -> str:
        """The name in reports, which give times in microseconds."""
        return f"{self.name}_us" if self.unit is Unit.NANOSECONDS else self.name


ELAPSED = Metric("elapsed", Unit.NANOSECONDS, "elapsed")
CPU = Metric("cpu", Unit.NANOSECONDS, "CPU")
WAIT = Metric("wait", Unit.NANOSECONDS, "wait")
SYNC_IO = Metric("sync_io", Unit.COUNT, "sync I/O")
ASYNC_IO = Metric("async_io", Unit.COUNT, "async I/O")
READ_BYTES = Metric("read_bytes", Unit.BYTES, "read")
WRITE_BYTES = Metric("write_bytes", Unit.BYTES, "written")
DISK_BYTES = Metric("disk_bytes", Unit.BYTES, "disk")
FAULTS = Metric("faults", Unit.COUNT, "faults")
PEAK_MEMORY = Metric("peak_memory_bytes", Unit.BYTES, "peak memory", is_peak=True)
SVC_CALLS = Metric("svc_calls", Unit.COUNT, "system calls")
SAMPLES = Metric("samples", Unit.COUNT, "samples on a processor")
WAIT_SAMPLES = Metric("wait_samples", Unit.COUNT, "samples of waiting")
ZIIP = Metric("ziip", Unit.NANOSECONDS, "zIIP")
PAGE_OUTS = Metric("page_outs", Unit.COUNT, "page-outs")

PROCEDURE_METRICS = (ELAPSED, CPU, WAIT, SYNC_IO, ASYNC_IO, READ_BYTES, WRITE_BYTES, DISK_BYTES, FAULTS)
"""Measured for each procedure. There, elapsed is always CPU plus wait."""

JOB_METRICS = (*PROCEDURE_METRICS, PEAK_MEMORY, SVC_CALLS)
"""Measured for each job and thread. A job's threads run side by side, so its CPU can exceed its elapsed time."""

OPTIONAL_METRICS = (ZIIP, PAGE_OUTS)
"""Only some platforms measure these, for calls and jobs. Reports have their columns only where they were measured."""

SAMPLE_METRICS = (SAMPLES, WAIT_SAMPLES)
"""Counted for each stack of a profile."""
