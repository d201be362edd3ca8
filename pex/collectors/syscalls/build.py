"""Adding the counts of system calls to a profile whose locations have no names yet."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from pex.abi.fields import FILE_IO
from pex.abi.store import FIRST_CODE, CodeEntry, CodeKind, JobEntry
from pex.collectors.builder import CollectionBuilder
from pex.collectors.samples.locations import Locations
from pex.collectors.samples.threads import MOST_THREADS_APART
from pex.collectors.syscalls import by_agent, by_tracepoint
from pex.collectors.syscalls.methods import STORE
from pex.collectors.syscalls.tally import Entry, Stack, Tally
from pex.definition.model import Definition
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.job import Method, Thread
from pex.model.metrics import SVC_CALLS
from pex.model.samples.profile import Profile, SystemCalls
from pex.recorder.store import Store, StoredCode
from pex.session.process_table import ProcessEntry
from pex.session.selection_rules import selects_thread
from pex.session.since import Since


def read_system_calls(builder: CollectionBuilder, since: Since) -> None:
    by_kernel = (builder.session.memory / STORE).exists()
    tally = by_tracepoint.read_tally(builder) if by_kernel else by_agent.read_tally(builder, since)
    builder.profile_steps.append(partial(_add_calls, builder, tally))


def _add_calls(builder: CollectionBuilder, tally: Tally, profile: Profile, store: Store, locations: Locations) -> None:
    collection = builder.collection
    entries = [each for each in tally.entries if each.process is None or each.process in builder.jobs]
    _add_job_totals(builder, tally, entries)
    threads = _Threads(collection, builder.session.definition)
    code_ids = [*range(FIRST_CODE), *_adopted(store, tally.codes)]
    location_numbers = {location: number for number, location in enumerate(profile.locations)}
    rows: dict[tuple[int, int, int], int] = {}
    names: dict[str, int] = {}
    calls, first_row = [], len(profile.stacks)

    @cache
    def locations_of(stack: Stack) -> list[int]:
        found = (locations.of(code_ids[code], position) for code, position in stack)
        return [location_numbers.setdefault(location, len(location_numbers)) for location in found]

    for entry in entries:
        thread = threads.count(builder.jobs[entry.process], entry) if entry.process else NONE
        if thread is None:
            continue
        row = NONE
        for location in locations_of(entry.stack):
            row = rows.setdefault((location, thread, row), first_row + len(rows))
        calls.append((names.setdefault(entry.name, len(names)), row, entry.calls))

    profile.locations = list(location_numbers)
    stacks = profile.stacks.extended(*np.array(list(rows), np.int64).reshape(-1, 3).T)
    warned = [builder.warn_of(processes, sentence) for sentence, processes in tally.notes.items()]
    collection.warnings += tally.warnings
    collection.intact &= tally.is_complete
    exact = tally.exact and not any(warned)
    profile.system_calls = SystemCalls(tally.method, exact, list(names), *np.array(calls, np.int64).reshape(-1, 3).T)
    profile.replace_stacks(stacks, np.arange(len(stacks)))


def _add_job_totals(builder: CollectionBuilder, tally: Tally, entries: list[Entry]) -> None:
    totals = Counter[ProcessEntry | None]()
    for entry in entries:
        totals[entry.process] += entry.calls
    for process, number in builder.jobs.items():
        job = builder.collection.jobs[number]
        if process in tally.counted or totals[process]:
            job.usage[SVC_CALLS.name] = totals[process]
        if tally.exact and process in tally.counted and job.method in (Method.OUTSIDE, Method.SAMPLES):
            job.usage |= {name: process.io.get(name, 0) for name in FILE_IO}


class _Threads:
    """The collection's threads, with those that were too short-lived to be sampled."""

    def __init__(self, collection: Collection, definition: Definition) -> None:
        self._collection, self._patterns = collection, definition.threads
        self._numbers = {(thread.job, thread.tid): number for number, thread in enumerate(collection.threads)}
        self._room = Counter(thread.job for thread in collection.threads)
        self._pools = not definition.whole_stacks

    def count(self, job: int, entry: Entry) -> int | None:
        """Returns its thread's number, or None if `task` leaves it out."""
        threads, tid = self._collection.threads, entry.tid if 0 < entry.tid < 2**31 else None
        if (job, tid) not in self._numbers:
            name = entry.thread_name or self._collection.jobs[job].name
            if not selects_thread(self._patterns, name):
                return None
            if self._pools and self._room[job] >= MOST_THREADS_APART:
                tid, name = None, "(other threads)"
            if (job, tid) not in self._numbers:
                self._numbers[job, tid] = len(threads)
                self._room[job] += 1
                threads.append(Thread(job, tid, name))
        usage = threads[self._numbers[job, tid]].usage
        usage[SVC_CALLS.name] = usage.get(SVC_CALLS.name, 0) + entry.calls
        return self._numbers[job, tid]


def _adopted(store: Store, codes: list[tuple[StoredCode, ProcessEntry | None]]) -> Iterator[int]:
    """The id of each in the sampler's store, to which it is added unless it is there."""
    numbers = {_identity(code): number for number, code in enumerate(store.codes, FIRST_CODE)}
    for code, process in codes:
        if _identity(code) not in numbers:
            numbers[_identity(code)] = FIRST_CODE + len(store.codes)
            entry = CodeEntry.from_buffer_copy(code.entry)
            entry.job = len(store.jobs)
            store.jobs.append(_job_entry(process))
            store.codes.append(StoredCode(entry, code.texts))
        yield numbers[_identity(code)]


def _identity(code: StoredCode) -> tuple[object, ...]:
    entry = code.entry
    texts = code.texts[: 1 if entry.kind == CodeKind.MAPPED_FILE else 3]
    return *texts, entry.kind, entry.line, entry.inode, entry.file_size, entry.modified_ns


def _job_entry(process: ProcessEntry | None) -> JobEntry:
    if process is None:
        return JobEntry(uid=os.getuid())
    job = JobEntry(uid=process.uid, born=process.born)
    command = os.fsencode("\0".join(process.arguments))[: len(job.command) - 1]
    job.command[: len(command)] = command
    return job
