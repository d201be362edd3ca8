"""Reading what the counter in the runner has made of the tracepoint's records."""

import os
from collections import Counter, defaultdict

import numpy as np

from pex.abi.store import COMPAT_CALL, KERNEL_CODE, CounterMetric, JobRemark, StoreRemark
from pex.arch.current import syscalls
from pex.collectors.builder import CollectionBuilder
from pex.collectors.syscalls.methods import STORE
from pex.collectors.syscalls.tally import DAMAGED, NO_STACK, READS, WRITES, Entry, Stack, Tally
from pex.process.untrusted import text
from pex.recorder.control import await_backlog
from pex.recorder.store import Store
from pex.recorder.validation import read_sound_store
from pex.session.process_table import ProcessEntry, add_usage
from pex.session.session import Session

_ABOUT_JOBS = {
    JobRemark.NOT_FOLLOWED: "could not be followed in all its threads, so system calls are missing. It may be another "
    "user's, or `ulimit -n` may be too low.",
    JobRemark.LOST_AT_EXEC: "ran a set-id program, from which the kernel withholds perf events, so its later system "
    "calls are missing.",
}
_FOUND_LATE = "started during the session and was found by its name, so its first system calls are missing."


def read_tally(builder: CollectionBuilder) -> Tally:
    """A job that only the counter was quick enough to see is added to `builder.processes`."""
    session = builder.session
    is_alive = await_backlog(session.memory / STORE)
    store = read_sound_store(session.memory / STORE)
    process_of = _processes_of(store, builder)
    tally = Tally("the kernel's tracepoint", exact=True, counted=set(process_of))
    tally.codes = [(code, process_of[code.entry.job]) for code in store.codes]
    nodes = store.nodes[["parent", "thread", "code_id"]].tolist()
    positions, numbers = (store.nodes["detail"][name].tolist() for name in ("position", "system_call"))
    counts = store.nodes["metrics"][:, CounterMetric.SYSTEM_CALLS].astype(np.int64)
    for index in np.flatnonzero((store.nodes["code_id"] == KERNEL_CODE) & (counts > 0)).tolist():
        (parent, thread_number, _), number = nodes[index], numbers[index]
        stack: Stack = ()
        while parent >= 0:
            (parent, _, code_id), position = nodes[parent], positions[parent]
            stack = ((code_id, position), *stack)
        thread = store.threads[thread_number]
        is_compat = COMPAT_CALL <= number < 2 * COMPAT_CALL
        name = f"{syscalls.COMPAT_PREFIX}{number - COMPAT_CALL}" if is_compat else syscalls.name_of(number)
        tally.entries.append(
            Entry(process_of[thread.job], thread.tid, text(thread.name), name, stack or NO_STACK, int(counts[index]))
        )
    _add_usage(store, process_of, tally)
    _add_warnings(tally, session, store, is_alive=is_alive)
    jobs = list(zip(store.jobs, process_of, strict=True))
    for remark, sentence in _ABOUT_JOBS.items():
        tally.notes[sentence] = [process for job, process in jobs if job.remarks & remark]
    tally.notes[_FOUND_LATE] = [
        process
        for job, process in jobs
        if job.remarks & JobRemark.WAS_RUNNING and process.observation and not process.observation.meter.uncounted
    ]
    return tally


def _processes_of(store: Store, builder: CollectionBuilder) -> list[ProcessEntry]:
    processes, timeline = builder.processes, builder.timeline
    unclaimed, latest, found = defaultdict[int, list[ProcessEntry]](list), dict[int, ProcessEntry](), []
    for process in sorted(processes, key=lambda process: process.began_tick):
        unclaimed[process.outer_pid].append(process)
    for job in store.jobs:
        began, name = timeline.tick_at(job.first_ns), text(job.name)
        known = next((process for process in unclaimed[job.pid] if builder.may_be(process, job)), None)
        process = known or ProcessEntry(job.pid, 0, began, latest.get(job.parent))
        if known:
            unclaimed[job.pid].remove(known)
            known.began_tick = min(known.began_tick, began)  # Others may have seen it only after its end.
        elif job.pid != os.getpid():  # Among all jobs, the command that is making the collection is left out.
            process.uid = process.parent.uid if process.parent else os.getuid()
            processes.append(process)
        if not process.names or _has_run_another(process, name):
            process.becomes(process.uid, name or "?", [name])
        if job.ended_ns:
            process.end_by(timeline.tick_at(job.ended_ns))
            if job.remarks & JobRemark.HAS_EXITED and not process.signal:
                process.exit_code = job.exit_code
        found.append(process)
        latest[job.pid] = process
    return found


def _has_run_another(process: ProcessEntry, name: str) -> bool:
    """Whether the job has run another program since it, or its arguments, were last seen."""
    seen = process.parent if process.parent and process.arguments == process.parent.arguments else process
    return bool(name) and name not in seen.names


def _add_usage(store: Store, process_of: list[ProcessEntry], tally: Tally) -> None:
    """A job without the agent reports nothing as it ends, and the last look at it from outside may be long past."""
    usage = defaultdict[ProcessEntry | None, Counter[str]](Counter)
    unfinished = {process_of[thread.job] for thread in store.threads if not thread.cpu_ns}
    for thread in store.threads:
        usage[process_of[thread.job]].update(cpu=thread.cpu_ns, faults=thread.faults)
    for job, process in zip(store.jobs, process_of, strict=True):
        if job.ended_ns and not job.remarks & JobRemark.WAS_RUNNING and usage[process] and process not in unfinished:
            process.own_totals = (process.final_totals or {}) | usage[process]
        process.peak_memory_bytes = max(process.peak_memory_bytes, job.peak_memory_bytes)
        add_usage(process.io, {"read_bytes": job.read_bytes, "write_bytes": job.write_bytes})
    for entry in tally.entries:
        if entry.process:
            reads, writes = entry.name in READS, entry.name in WRITES
            add_usage(entry.process.io, {"sync_io": entry.calls * reads, "async_io": entry.calls * writes})


def _add_warnings(tally: Tally, session: Session, store: Store, *, is_alive: bool) -> None:
    if store.is_damaged:
        tally.warnings.append(DAMAGED)
    elif not is_alive:
        tally.warnings.append("The runner was killed or ran out of memory, and the counts of system calls end there.")
    elif store.remarks & (StoreRemark.STORE_FULL | StoreRemark.DISK_FULL):
        tally.warnings.append(
            f"Storage ran out, so later system calls of new code, threads and jobs were lost. Raise maxstg "
            f"({session.definition.max_storage_kb} KB), or make room in {session.memory.parent}."
        )
    elif store.header.lost or StoreRemark.RING_FULL in store.remarks:
        dropped = f" ({store.header.lost:,} or more were dropped)" if store.header.lost else ""
        tally.warnings.append(
            f"System calls are missing, as the kernel's records came faster than pex could read them{dropped}. Select "
            "fewer jobs, or leave pex a processor."
        )
    tally.exact = tally.is_complete = not tally.warnings
