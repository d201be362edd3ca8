"""The jobs that the kernel event reader heard of, and what it could not hear."""

import errno
import os
from collections import defaultdict

from pex.abi.store import JobRemark, StoreRemark
from pex.collectors.builder import CollectionBuilder
from pex.collectors.events.availability import no_events
from pex.collectors.events.config import JOBS, OF_KERNEL, OF_PROCESSES
from pex.process.untrusted import text
from pex.recorder.control import await_backlog
from pex.recorder.validation import read_sound_store
from pex.session.process_table import ProcessEntry


class KernelJobs:
    def __init__(self, builder: CollectionBuilder) -> None:
        """A job that only the kernel told of is added to `builder.processes`."""
        self._builder, processes, timeline = builder, builder.processes, builder.timeline
        self._is_alive = await_backlog(builder.session.memory / JOBS)
        self._store = read_sound_store(builder.session.memory / JOBS)
        self.processes: list[ProcessEntry] = []
        """The process of each job in the kernel event reader's file."""
        by_pid, latest = defaultdict[int, list[ProcessEntry]](list), dict[int, ProcessEntry]()
        for process in processes:
            by_pid[process.outer_pid].append(process)
        for job in self._store.jobs:
            began = timeline.tick_at(job.first_ns)
            fitting = [process for process in by_pid[job.pid] if builder.may_be(process, job)]
            if (found := min(fitting, key=lambda each: abs(each.began_tick - began), default=None)) is None:
                found = ProcessEntry(job.pid, 0, began, latest.get(job.parent))
                found.becomes(job.uid, text(job.name), text(bytes(job.command)).rstrip("\0").split("\0"))
                if job.pid != os.getpid() and not job.remarks & JobRemark.NOT_FOLLOWED:
                    processes.append(found)
                    by_pid[job.pid].append(found)
            if job.ended_ns:
                found.end_by(timeline.tick_at(job.ended_ns))
            self.processes.append(found)
            latest[job.pid] = found

    def add_warnings(self) -> None:
        collection, definition = self._builder.collection, self._builder.session.definition
        remarks, about = self._store.remarks, defaultdict[str, list[ProcessEntry]](list)
        for entry, process in zip(self._store.jobs, self.processes, strict=True):
            missing = definition.events & (OF_KERNEL if process.has_agent else OF_KERNEL | OF_PROCESSES)
            if missing and entry.remarks & JobRemark.LOST_AT_EXEC:
                about[f"has {no_events(missing)} since it ran a setuid program."].append(process)
            elif missing and entry.remarks & JobRemark.NOT_FOLLOWED:
                cure = "Raise `ulimit -n`" if entry.error == errno.EMFILE else "Run pex with sudo"
                cause = os.strerror(entry.error)
                about[f"has {no_events(missing)} for some or all threads: {cause}. {cure}."].append(process)
        for sentence, processes in about.items():
            self._builder.warn_of(processes, sentence)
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
        collection.intact &= not any(troubles.values())
