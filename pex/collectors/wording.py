"""Phrases that several collectors' warnings share."""

import signal
from pathlib import Path

from pex.model.job import Job
from pex.process.procfs import is_emulated

_MOST_JOBS_NAMED = 3
_PARANOIA = Path("/proc/sys/kernel/perf_event_paranoid")


def subject(jobs: list[Job]) -> str:
    named = ", ".join(f"{job.name} (pid {job.pid})" for job in jobs[:_MOST_JOBS_NAMED])
    if len(jobs) == 1:
        return f"The job {named}"
    return f"Each of {len(jobs)} jobs, {named}{' and others' if len(jobs) > _MOST_JOBS_NAMED else ''},"


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def perf_cure() -> str:
    if is_emulated():
        return "gVisor has none, whatever the privileges."
    level = int(_PARANOIA.read_text()) if _PARANOIA.exists() else 0
    if level > 2:
        return "Allow perf events with `sudo sysctl kernel.perf_event_paranoid=2`, or run pex with sudo."
    return "In a container, allow perf events with the capability PERFMON."
