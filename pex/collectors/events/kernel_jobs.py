"""The jobs that the kernel event reader heard of, and what it could not hear."""

import errno
import os
from collections import defaultdict
from collections.abc import Mapping

from pex.abi.store import JobEntry, JobRemark, StoreRemark
from pex.collectors.events.availability import no_events
from pex.collectors.events.config import JOBS, OF_KERNEL, OF_PROCESSES
from pex.collectors.wording import subject
from pex.model.collection import Collection
from pex.model.job import Job
from pex.process.untrusted import text
from pex.recorder.control import await_backlog
from pex.recorder.validation import read_sound_store
from pex.session.process_table import ProcessEntry
from pex.session.session import Session
from pex.session.timeline import Timeline

_SLACK_NS = 10**9
"""A job may be seen to begin or end this much later than it did, and its pid is not given out again so soon."""


class KernelJobs:
    def __init__(self, session: Session, processes: list[ProcessEntry], timeline: Timeline) -> None:
        """A job that only the kernel told of is added to `processes`."""
        self._session, self._timeline = session, timeline
        self._is_alive = await_backlog(session.memory / JOBS)
        self._store = read_sound_store(session.memory / JOBS)
        self.processes: list[ProcessEntry] = []
        """The process of each job in the kernel event reader's file."""
        by_pid, latest = defaultdict[int, list[ProcessEntry]](list), dict[int, ProcessEntry]()
        for process in processes:
            by_pid[process.outer_pid].append(process)
        for job in self._store.jobs:
            if (found := self._nearest(job, by_pid[job.pid])) is None:
                found = ProcessEntry(job.pid, 0, timeline.tick_at(job.first_ns), latest.get(job.parent))
                found.becomes(job.uid, text(job.name), text(bytes(job.command)).rstrip("\0").split("\0"))
                if job.pid != os.getpid() and not job.remarks & JobRemark.NOT_FOLLOWED:
                    processes.append(found)
                    by_pid[job.pid].append(found)
            if job.ended_ns:
                found.end_by(timeline.tick_at(job.ended_ns))
            self.processes.append(found)
            latest[job.pid] = found

    def _nearest(self, job: JobEntry, processes: list[ProcessEntry]) -> ProcessEntry | None:
        at = self._timeline.tick_at
        early, late = at(job.first_ns - _SLACK_NS), at(job.ended_ns + _SLACK_NS) if job.ended_ns else 2**63
        fitting = (each for each in processes if each.began_tick <= late and (each.ended_tick or early) >= early)
        return min(fitting, key=lambda process: abs(process.began_tick - at(job.first_ns)), default=None)

    def add_warnings(self, collection: Collection, job_numbers: Mapping[int, int]) -> None:
        definition, remarks, about = self._session.definition, self._store.remarks, defaultdict[str, list[Job]](list)
        for old, new in job_numbers.items():
            entry = self._store.jobs[old]
            missing = definition.events & (OF_KERNEL if self.processes[old].has_agent else OF_KERNEL | OF_PROCESSES)
            if missing and entry.remarks & JobRemark.LOST_AT_EXEC:
                about[f"has {no_events(missing)} since it ran a setuid program."].append(collection.jobs[new])
            elif missing and entry.remarks & JobRemark.NOT_FOLLOWED:
                cure = "Raise `ulimit -n`" if entry.error == errno.EMFILE else "Run pex with sudo"
                cause = os.strerror(entry.error)
                sentence = f"has {no_events(missing)} for some or all threads: {cause}. {cure}."
                about[sentence].append(collection.jobs[new])
        collection.warnings += [f"{subject(jobs)} {sentence}" for sentence, jobs in about.items()]
        if "fault" in definition.events and StoreRemark.SEES_KERNEL not in remarks:
            collection.warnings.append(
                "Faults within system calls, such as a read into new memory, are left out. To have them, run pex with "
                "sudo or allow it with `sudo sysctl kernel.perf_event_paranoid=1`."
            )
        troubles = {
            "The list of the jobs that have the kernel's events was damaged, so those events are left out.": (
                self._store.is_damaged
            ),
            "The runner was killed, and the kernel's events end there.": not self._is_alive,
            "The kernel dropped some of its last events, which came too fast.": StoreRemark.RING_FULL in remarks,
            f"Storage ran out, so later jobs have none of the kernel's events. Raise maxstg "
            f"({definition.max_storage_kb} KB).": StoreRemark.STORE_FULL in remarks,
        }
        collection.warnings += [sentence for sentence, has_happened in troubles.items() if has_happened]
        collection.complete &= not any(troubles.values())
