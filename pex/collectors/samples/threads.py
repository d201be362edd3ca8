"""The sampled jobs and threads, as the collection has them."""

import os
from collections import defaultdict

import numpy as np

from pex.collectors.builder import CollectionBuilder
from pex.definition.model import Definition
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, sum_by
from pex.model.job import Method, Thread, divided
from pex.model.metrics import WAIT_CAUSE_SAMPLES
from pex.model.samples.profile import Profile
from pex.process.untrusted import text
from pex.recorder.store import Store
from pex.session.process_table import ProcessEntry, take_process
from pex.session.selection_rules import selects_thread
from pex.session.timeline import Timeline

MOST_THREADS_APART = 128
"""The limit for one job in a program profile, whose size must not grow with the run."""
_NOTABLE_LOSS = 20


def processes_of(store: Store, processes: list[ProcessEntry], timeline: Timeline) -> list[ProcessEntry]:
    """Each sampled job's process. A job that only the sampler was quick enough to see is added to `processes`."""
    by_key, by_pid, found = {process.key: process for process in processes}, dict[int, ProcessEntry](), []
    for job in store.jobs:
        process = take_process(by_key, job.pid, job.own_pid, job.born)
        if process is None:
            process = ProcessEntry(job.pid, job.born, timeline.tick_at(job.first_ns), by_pid.get(job.parent))
            process.becomes(job.uid, text(job.name), text(bytes(job.command)).rstrip("\0").split("\0"))
            if job.pid != os.getpid():  # Among all jobs, the command that is making the collection is left out.
                processes.append(process)
        if job.ended_ns:
            process.end_by(timeline.tick_at(job.ended_ns))
        found.append(by_key.setdefault((job.pid, job.born), process))
        by_pid[job.pid] = process
    return found


def add_threads(builder: CollectionBuilder, store: Store, definition: Definition) -> Column:
    """Returns the collection's number for each of the store's threads, or NONE.

    A job or thread that the hooks have measured keeps their figures.
    """
    collection, job_numbers, processes = builder.collection, builder.sampled_jobs, list(builder.jobs)
    hooked = {(thread.job, thread.tid): number for number, thread in enumerate(collection.threads)}
    numbers, by_job = np.full(len(store.threads), NONE), defaultdict[int, list[int]](list)
    for index, entry in enumerate(store.threads):
        number = job_numbers.get(entry.job) if entry.intervals else None
        if number is not None and not processes[number].is_agents_thread(entry.tid, text(entry.name)):
            by_job[number].append(index)
    for number, indexes in by_job.items():
        job = collection.jobs[number]
        if job.method is not Method.HOOKS:
            job.method = Method.SAMPLES_AND_IO if job.method is Method.JOB_LEVEL else Method.SAMPLES
        # In a `pex.collect` block the sampler is one of the job's threads.
        own_ns = store.header.own_cpu_ns if job.pid == store.header.holder else 0
        # Of a job that ended with no agent in it, the sampler has a later reading than the runner.
        job.usage["cpu"] = max(job.usage.get("cpu", 0) - own_ns, sum(store.threads[index].cpu_ns for index in indexes))
        job.usage["wait"] = max(0, job.usage["elapsed"] - job.usage["cpu"])
        numbers[indexes] = [hooked.get((number, store.threads[index].tid), NONE) for index in indexes]
        wanted = [
            index
            for index in indexes
            if numbers[index] == NONE and selects_thread(definition.threads, text(store.threads[index].name))
        ]
        busiest = sorted(wanted, key=lambda index: -store.threads[index].cpu_ns)
        pooled = [] if definition.whole_stacks else busiest[MOST_THREADS_APART:]
        for group in filter(None, [*([index] for index in sorted({*wanted} - {*pooled})), pooled]):
            numbers[group] = len(collection.threads)
            collection.threads.append(_thread(store, number, group, is_pool=group is pooled))
    return numbers


def add_tallies(collection: Collection, profile: Profile, store: Store, numbers: Column, *, is_narrowed: bool) -> None:
    """Adds up the threads that were kept. A job's CPU time also has that of threads too short-lived to be seen."""
    kept = [entry for entry, number in zip(store.threads, numbers, strict=True) if number != NONE]
    profile.readings = sum(entry.readings for entry in kept)
    profile.discarded = sum(entry.discarded for entry in kept)
    lost = store.header.lost + sum(entry.lost_ns for entry in kept) // profile.interval_ns
    if collection.type != "*TRACE":
        collection.lost = lost
    elif lost >= max(_NOTABLE_LOSS, profile.stacks["samples"].sum() / 100):
        collection.warnings.append(f"For {lost:,} intervals on a processor no sample could be taken.")
    sampled_jobs = (collection.jobs[number] for number in {thread.job for thread in collection.threads})
    profile.cpu_ns = sum(each.usage.get("cpu", 0) for each in (collection.threads if is_narrowed else sampled_jobs))


def add_threads_causes(collection: Collection, profile: Profile) -> None:
    """A thread's wait is its time less the kernel's count of its CPU, and is divided as its samples of waiting are."""
    stacks, threads = profile.stacks, collection.threads
    counts = np.array([sum_by(stacks.thread, stacks[m.name], len(threads) + 1) for m in WAIT_CAUSE_SAMPLES.values()])
    for thread, of_thread in zip(threads, counts.T.tolist(), strict=False):
        if collection.jobs[thread.job].method is not Method.HOOKS and "wait" in thread.usage:
            thread.usage |= divided(thread.usage["wait"], [count * profile.interval_ns for count in of_thread])


def _thread(store: Store, job: int, indexes: list[int], *, is_pool: bool) -> Thread:
    entries = [store.threads[index] for index in indexes]
    cpu = sum(entry.cpu_ns for entry in entries)
    elapsed = max(cpu, sum(entry.intervals for entry in entries) * store.header.interval_ns)
    usage = {"elapsed": elapsed, "cpu": cpu, "wait": elapsed - cpu}
    if is_pool:
        return Thread(job, None, f"({len(entries):,} other threads)", usage)
    return Thread(job, entries[0].tid, text(entries[0].name), usage)
