"""The events that no job could write: those that were lost, and a job's death."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pex.collectors.events.decode import RawEvents
from pex.collectors.events.pool import Pool
from pex.collectors.events.sources import Sources
from pex.collectors.events.stacks import StackMaker
from pex.collectors.wording import signal_name
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.events.kinds import EventKind
from pex.model.job import UNKNOWN_THREAD
from pex.process.untrusted import text
from pex.session.process_table import ProcessEntry
from pex.session.site import Site

_MOST_LOST = 2**48


def losses(pool: Pool, source: Column, sources: Sources, stacks: StackMaker) -> Iterator[RawEvents]:
    """Each block says how many events its thread had before it, and so how many are missing."""
    used = np.flatnonzero(source != NONE)
    used = used[np.lexsort((pool.field("sequence")[used], pool.field("chain")[used]))]
    chain, before, events, lost = (pool.field(name)[used] for name in ("chain", "before", "events", "lost"))
    before, lost = np.minimum(before, _MOST_LOST), np.minimum(lost, _MOST_LOST)
    follows = np.diff(chain, prepend=NONE) == 0
    missing = np.maximum(before - follows * np.roll(before + events + lost, 1), 0)
    for count, time in ((missing, pool.field("earliest")[used] - 1), (lost, pool.field("lost_since")[used])):
        rows = np.flatnonzero(count)
        stack = [stacks.empty(sources.all[number].thread) for number in source[used[rows]].tolist()]
        yield RawEvents.of(len(rows), kind=EventKind.LOST, tick=time[rows], stack=stack, value=count[rows])
    if (rest := min(pool.header.unattributed, _MOST_LOST) - sum(missing.tolist())) > 0:
        when = 0 if pool.header.wraps else min(pool.header.full_at, 2**62)
        yield RawEvents.of(1, kind=EventKind.LOST, tick=when, stack=stacks.empty(NONE), value=rest)


def mark_last_stacks(
    sites: Sequence[Site], processes: Sequence[ProcessEntry], sources: Sources, stacks: StackMaker
) -> None:
    """Marks where each thread was, from its job's latest data area. `processes` are those of the collection's jobs."""
    latest = {}
    for site in sites:
        for name in site.area_names():
            if (header := site.area_header(name)) and (job := sources.jobs.get((header.pid, header.born))) is not None:
                latest[job] = name
    for job, name in latest.items():
        paths = sources.paths(name)
        for record in paths.area.threads if paths else ():
            if record.root and record.current != record.root and record.tid > 0:
                thread = sources.thread(job, record.tid, text(record.name))
                stacks.mark_last(sources.all[sources.number(thread, paths)], record, stays=processes[job].has_agent)


class Strike(NamedTuple):
    """A signal that may have been fatal, as `agent/events/process/signals.c` noted it."""

    tick: int
    signal: int
    may_recover: bool
    """Whether it was given to a handler, after which the job may have gone on."""
    thread: int


def strikes(collection: Collection, pool: Pool, source: Column, sources: Sources) -> Iterator[Strike]:
    noted = (pool.blocks["header"]["pending"]["kind"] == EventKind.SIGNAL).any(axis=1)
    for block in np.flatnonzero(noted & (source != NONE)).tolist():
        header, thread = pool.block_header(block), sources.all[source[block]].thread
        for pending in header.pending:
            if pending.kind == EventKind.SIGNAL:
                signal = pending.subject.signal
                tid, job = signal.tid % 2**31, collection.threads[thread].job
                struck = thread if tid == header.tid else sources.thread(job, tid, collection.jobs[job].name)
                yield Strike(pending.since, signal.number, bool(signal.may_recover), struck)


def exit_signals(
    collection: Collection,
    processes: Sequence[ProcessEntry],
    noted: Sequence[Strike],
    sources: Sources,
    stacks: StackMaker,
    objects: dict[str, int],
) -> Iterator[RawEvents]:
    """A signal that no thread was seen to take has no thread and no stack, unless the job had only one.

    Of a fault that its thread was blocking, the kernel tells only whether it was in the first thread.
    """
    has_handlers = collection.trace is not None and EventKind.SIGNAL in collection.trace.kinds
    struck = {
        (collection.threads[each.thread].job, each.signal, each.may_recover): each.thread for each in sorted(noted)
    }
    threaded = sources.threaded_jobs | {each.job for each in collection.threads if each.tid != processes[each.job].pid}
    for number, (job, process) in enumerate(zip(collection.jobs, processes, strict=True)):
        if job.signal and process.ended_tick and (process.signal or not has_handlers):
            thread = struck.get((number, job.signal, False))
            if not process.signal:
                thread = struck.get((number, job.signal, True), thread)
            was_alone = process.has_agent and number not in threaded and not _was_seen_with_threads(process)
            if (thread is None and was_alone) or (
                process.observation and process.observation.was_struck_in_first_thread
            ):
                thread = sources.thread(number, process.pid, job.name)
            if thread is None:
                thread = sources.thread(number, None, UNKNOWN_THREAD)
            last = [row for row in stacks.last if stacks.threads[row] == thread]
            yield RawEvents.of(
                1,
                kind=EventKind.SIGNAL,
                tick=min(process.ended_tick, 2**62),
                stack=last[0] if len(last) == 1 else stacks.empty(thread),
                object=objects.setdefault(signal_name(job.signal), len(objects)),
                value=job.signal,
            )


def _was_seen_with_threads(process: ProcessEntry) -> bool:
    threads = process.observation.threads if process.observation else {}
    return sum(not process.is_agents_thread(tid, each.name) for tid, each in threads.items()) > 1
