"""Building a collection from what a session's collectors have so far. Call it under the session's lock."""

import os
import re
import shlex
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from pex.collectors.builder import CollectionBuilder
from pex.collectors.counts import CountedArea
from pex.collectors.table import collectors_of
from pex.model.collection import Collection, Machine
from pex.model.credentials.masking import masked
from pex.model.job import Job, Thread
from pex.model.slowest import started_earlier
from pex.model.version import VERSION
from pex.process.names import user_name
from pex.runner.collection.causes import divide_jobs_waits
from pex.runner.collection.jobs import job_of, jobs_of, outside_threads
from pex.runner.collection.preparation import preparing_ns
from pex.runner.collection.queues import mark_queue_readers
from pex.runner.collection.warnings import add_warnings
from pex.session.monitor import ProcessMonitor
from pex.session.process_table import JobKey, ProcessEntry, build_process_table
from pex.session.selection_rules import selects_thread
from pex.session.session import Session
from pex.session.since import Cursors, Since
from pex.symbols.source.files import readable_for


def build_collection(session: Session, monitor: ProcessMonitor, since: Cursors | None = None) -> Collection:
    """With the `since` of an earlier build, what was settled then is not worked out again."""
    since = since or defaultdict(Since)
    builder = _begin(session, monitor, since)
    for collector in collectors_of(session):
        collector.read(builder, since[type(collector)])
    _add_jobs(builder, since[Job])
    collection = builder.collection
    collection.intact &= not builder.damaged
    add_warnings(builder)
    for step in builder.steps:
        step()
    divide_jobs_waits(collection)
    mark_queue_readers(collection, readable_for(process.uid for process in builder.processes))
    if builder.damaged:
        collection.warnings.append(f"{builder.damaged} of the jobs' data areas were damaged, and are left out.")
    return masked(collection)


def retire_ended_jobs(session: Session, monitor: ProcessMonitor, since: Cursors | None = None) -> None:
    builder = _begin(session, monitor, since or defaultdict(Since))
    collectors = collectors_of(session)
    in_use = {name for collector in collectors for name in collector.areas_in_use()}
    retired = sum((collector.retire(builder, in_use) for collector in collectors), Counter[int]())
    for site in session.sites():
        site.release_storage(retired[site.uid])


def _begin(session: Session, monitor: ProcessMonitor, since: Cursors) -> CollectionBuilder:
    plan, definition, timeline = session.plan, session.definition, session.read_timeline()
    now = timeline.paused_at if timeline.stopped else timeline.now()
    processes = build_process_table(session.sites(), monitor.observations(), since[ProcessMonitor])
    collection = Collection(
        name=session.name,
        type=definition.type,
        definition=definition.name,
        definition_text=plan.definition_text,
        command=shlex.join(plan.request.command),
        machine=_this_machine(),
        pex_version=VERSION,
        started=datetime.fromtimestamp(plan.started).astimezone(),
        elapsed_ns=timeline.ns(timeline.counted(timeline.began, now)),
        hierarchical=definition.keeps_paths,
        merge_jobs=definition.merge_jobs,
    )
    return CollectionBuilder(session, monitor.scope, timeline, now, processes, collection)


def _add_jobs(builder: CollectionBuilder, since: Since) -> None:
    """Numbers the processes that belong in the collection, and adds them with the threads that are known so far."""
    collection, counts, number = builder.collection, builder.counts, builder.jobs
    areas: dict[JobKey, list[CountedArea]] = defaultdict(list)
    for area in counts.areas:
        areas[area.job].append(area)
    counted = {thread.job for thread in counts.threads}
    for process in builder.processes:
        if process.key in counted or _is_wanted(builder, process, has_area=process.key in areas):
            number[process] = len(number)
    by_key = {process.key: index for process, index in number.items()}
    collection.threads = [Thread(by_key[each.job], each.tid, each.name, each.usage) for each in counts.threads]
    patterns = builder.session.definition.threads
    waits = preparing_ns(builder.processes, builder.timeline, builder.now)
    if builder.session.plan.request.command and (roots := [each for each in builder.processes if each.parent is None]):
        first = min(roots, key=lambda process: process.began_tick)
        command = job_of(first, [], builder.timeline, builder.now, waits[first])
        collection.command_status = command.exit_status
        collection.elapsed_ns -= command.preparing_ns
        collection.slowest = started_earlier(collection.slowest, command.preparing_ns)
    collection.jobs = jobs_of(builder, areas, waits, since)
    for (process, index), job in zip(number.items(), collection.jobs, strict=True):
        ancestor = process.parent
        while ancestor and ancestor not in number:
            ancestor = ancestor.parent
        job.parent = number[ancestor] if ancestor else None
        if not areas[process.key] and not builder.has_all_threads:
            seen = outside_threads(process, index, builder.timeline, job.usage["elapsed"])
            collection.threads += (each for each in seen if selects_thread(patterns, each.name))


def _is_wanted(builder: CollectionBuilder, process: ProcessEntry, *, has_area: bool) -> bool:
    session, now = builder.session, builder.now
    if not builder.timeline.counted(process.began_tick, min(process.ended_tick or now, now) + 1):
        return False
    if builder.scope.leaves_out(process.pid, process.born, process.arguments):
        return False
    narrowing = session.definition.jobs if session.plan.request.command and not has_area else ()
    return not narrowing or any(
        pattern.matches(process.pid, user_name(process.uid), process.names) for pattern in narrowing
    )


def _this_machine() -> Machine:
    system = os.uname()
    with Path("/proc/cpuinfo").open() as processors:
        model = re.search(r"^model name\s*: (.*)", processors.read(1024), re.MULTILINE)
    processor = model[1] if model else ""
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return Machine(system.nodename, system.release, system.machine, processor, os.cpu_count() or 1, memory_bytes)
