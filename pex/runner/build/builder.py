"""Turning all that a session has gathered into a collection. Call under the session's lock."""

import os
import shlex
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from datetime import datetime

from pex.abi.pool import Outsider
from pex.collectors.calls.counts import CountedArea, Counts
from pex.collectors.calls.reader import AreaReader
from pex.collectors.calls.retired import save_retired
from pex.collectors.events.config import JOBS
from pex.collectors.events.kernel_jobs import KernelJobs
from pex.collectors.events.outside import Outside
from pex.collectors.samples.config import STORE, interval_ns
from pex.collectors.samples.threads import processes_of
from pex.collectors.speed import read_speed
from pex.model.collection import Collection
from pex.model.credentials.masking import masked
from pex.model.job import Thread
from pex.model.version import VERSION
from pex.process.machine import this_machine
from pex.process.names import user_name
from pex.recorder.store import Store
from pex.recorder.validation import read_sound_store
from pex.runner.build.jobs import job_of, outside_threads
from pex.runner.build.partial_jobs import add_missed_parts
from pex.runner.build.warnings import add_warnings
from pex.runtimes.native.coverage import read_coverage
from pex.session.monitor import ProcessMonitor
from pex.session.process_table import JobKey, ProcessEntry, build_process_table
from pex.session.selection_rules import selects_thread
from pex.session.session import Session


class CollectionBuilder:
    def __init__(self, session: Session, monitor: ProcessMonitor) -> None:
        self.session = session
        self.definition = session.definition
        self.timeline = session.read_timeline()
        self.now = self.timeline.paused_at if self.timeline.stopped else self.timeline.now()
        self.processes = build_process_table(session.sites(), monitor.observations())
        self._damaged = 0
        self._scope = monitor.scope

    def collection(self) -> Collection:
        reader = AreaReader(self.session, self._scope, self.processes, self.timeline, self.now)
        reader.add_evicted()
        reader.add_areas(reader.all_areas())
        counts, self._damaged = reader.total(), reader.damaged
        collection = self._begin_collection(counts)
        # Each of these may add jobs that nobody else has seen to the lives.
        store = self._samples() if self.session.is_sampled else None
        sampled = processes_of(store, self.processes, self.timeline) if store else []
        followed = (
            KernelJobs(self.session, self.processes, self.timeline) if (self.session.memory / JOBS).exists() else None
        )
        tally = None
        if self.definition.system_calls:
            from pex.collectors.syscalls.build import read_tally  # Other sessions need not wait for it.

            tally = read_tally(self.session, self.processes, self.timeline)
        number = self._add_jobs(collection, counts)
        processes = list(number)
        collection.objects, collection.skipped = read_coverage(self.session)
        add_warnings(collection, processes, counts, self.session)
        add_missed_parts(collection, processes, counts)
        outside = Outside(threads=self.definition.threads)
        if followed:
            outside.jobs[Outsider.FROM_KERNEL] = _numbers(followed.processes, number)
            followed.add_warnings(collection, outside.jobs[Outsider.FROM_KERNEL])
        if store:
            from pex.collectors.samples.build import add_profile  # Statistics need not wait for it.

            jobs = outside.jobs[Outsider.FROM_SAMPLER] = _numbers(sampled, number)
            outside.sample_rows = add_profile(collection, self.session, store, jobs, tally and tally.of_jobs(number))
        if self.definition.type == "*TRACE":
            from pex.collectors.events.build import add_trace

            add_trace(collection, self.session, processes, self.timeline, outside)
        if self._damaged:
            collection.warnings.append(f"{self._damaged} of the jobs' data areas were damaged, and are left out.")
            collection.complete = False
        return masked(collection)

    def _begin_collection(self, counts: Counts) -> Collection:
        plan = self.session.plan
        return Collection(
            name=self.session.name,
            type=self.definition.type,
            definition=self.definition.name,
            definition_text=plan.definition_text,
            command=shlex.join(plan.request.command),
            machine=this_machine(),
            pex_version=VERSION,
            started=datetime.fromtimestamp(plan.started).astimezone(),
            elapsed_ns=self.timeline.ns(self.timeline.counted(self.timeline.began, self.now)),
            hierarchical=self.definition.keeps_paths,
            merge_jobs=self.definition.merge_jobs,
            overhead_removed_ns=sum(area.overhead_ns for area in counts.areas) if counts.areas else None,
            command_status=self._command_status(),
            speed=read_speed(self.session, self.timeline),
            symbols=counts.symbols,
            tree=counts.tree,
            procedures=counts.procedures,
        )

    def _command_status(self) -> int | None:
        if not (self.session.plan.request.command and self.processes):
            return None
        process = min(
            (process for process in self.processes if process.parent is None), key=lambda process: process.began_tick
        )
        return job_of(process, [], self.timeline, self.now).exit_status

    def _add_jobs(self, collection: Collection, counts: Counts) -> dict[ProcessEntry, int]:
        """With their threads, unless the sampler has those. Returns each one's number, in order."""
        areas: dict[JobKey, list[CountedArea]] = defaultdict(list)
        for area in counts.areas:
            areas[area.job].append(area)
        counted = {thread.job for thread in counts.threads}
        processes = [
            process
            for process in self.processes
            if (process.pid, process.born) in counted or self._is_wanted(process, areas)
        ]
        number = {process: index for index, process in enumerate(processes)}
        by_key = {(process.pid, process.born): index for process, index in number.items()}
        collection.threads = [Thread(by_key[each.job], each.tid, each.name, each.usage) for each in counts.threads]
        for index, process in enumerate(processes):
            job = job_of(process, areas[process.pid, process.born], self.timeline, self.now)
            ancestor = process.parent
            while ancestor and ancestor not in number:
                ancestor = ancestor.parent
            job.parent = number[ancestor] if ancestor else None
            collection.jobs.append(job)
            if not areas[process.pid, process.born] and not self.session.is_sampled:
                seen = outside_threads(process, index, self.timeline)
                collection.threads += (each for each in seen if selects_thread(self.definition.threads, each.name))
        return number

    def retire_ended_jobs(self) -> None:
        reader = AreaReader(self.session, self._scope, self.processes, self.timeline, self.now)
        ended = reader.ended_areas()
        if self.definition.type == "*TRACE":
            from pex.collectors.events.pool import areas_in_use

            in_use = {name for site in self.session.sites() for name in areas_in_use(site, self.definition)}
            ended = [(site, name) for site, name in ended if name not in in_use]
        if not ended:
            return
        reader.add_areas(ended)
        counts = reader.total()
        save_retired(self.session, counts)
        for name in {area.name for area in counts.areas} & {f"{site.uid}/{name}" for site, name in ended}:
            with suppress(OSError):  # One that could not be read stays, to be read or reported in the end.
                os.unlink(f"{self.session.memory}/{name}")
        for site in self.session.sites():
            site.release_storage(sum(area.storage_bytes for area in counts.areas if area.site_uid == site.uid))

    def _samples(self) -> Store:
        store = read_sound_store(self.session.memory / STORE, interval_ns(self.definition))
        self._damaged += store.is_damaged
        return store

    def _is_wanted(self, process: ProcessEntry, hooked: Container[JobKey]) -> bool:
        if not self.timeline.counted(process.began_tick, min(process.ended_tick or self.now, self.now) + 1):
            return False
        if self._scope.leaves_out(process.pid, process.born, process.arguments):
            return False
        if (process.pid, process.born) in hooked:
            return True
        narrowing = self.definition.jobs if self.session.plan.request.command else ()
        return not narrowing or any(
            pattern.matches(process.pid, user_name(process.uid), process.names) for pattern in narrowing
        )


def _numbers(processes: list[ProcessEntry], number: dict[ProcessEntry, int]) -> dict[int, int]:
    """From the places in that list to the collection's jobs."""
    return {old: number[process] for old, process in enumerate(processes) if process in number}
