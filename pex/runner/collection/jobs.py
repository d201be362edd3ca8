"""A job's row in the collection, from the best account there is of each figure."""

import shlex
from collections.abc import Mapping
from functools import lru_cache
from itertools import chain

from pex.abi.fields import FILE_IO
from pex.collectors.builder import CollectionBuilder
from pex.collectors.counts import CountedArea
from pex.model.job import Job, Method, Thread, Usage
from pex.process.names import user_name
from pex.session.job_names import job_names
from pex.session.process_table import JobKey, ProcessEntry, add_usage
from pex.session.since import Since
from pex.session.timeline import Timeline

_NO_IO = dict.fromkeys(FILE_IO, 0)
_command = lru_cache(maxsize=1024)(shlex.join)


def jobs_of(
    builder: CollectionBuilder,
    areas: Mapping[JobKey, list[CountedArea]],
    preparing_ns: Mapping[ProcessEntry, int],
    since: Since,
) -> list[Job]:
    """The rows of `builder.jobs`. A job's row is settled once it has exited, been reaped and left the monitor."""
    settled, newly_settled, jobs = dict(chain.from_iterable(since.parts())), [], []
    for process in builder.jobs:
        own_areas, wait_ns, seen = areas[process.key], preparing_ns[process], process.observation
        # These may yet be learnt from elsewhere, and the row is then made again.
        key = process.pid, process.ended_tick, len(own_areas), wait_ns, seen is None
        if (job := settled.pop(key, None)) is None:
            job = job_of(process, own_areas, builder.timeline, builder.now, wait_ns)
            if job.ended and process.reaped_tick and process.own_totals and (seen is None or seen.ended_tick):
                newly_settled.append((key, job))
        jobs.append(job)
    since.add(newly_settled)
    return jobs


def job_of(process: ProcessEntry, areas: list[CountedArea], timeline: Timeline, now: int, preparing_ns: int = 0) -> Job:
    seen = process.observation
    ended = process.ended_tick if process.ended_tick and process.ended_tick <= now else None
    usage = dict(process.final_totals or {}) if ended and timeline.was_on(ended) else {}
    if seen:
        if "cpu" in usage:
            usage["cpu"] = max(usage["cpu"], seen.meter.totals.get("cpu", 0))
        usage = seen.meter.counted(seen.meter.totals | usage)
    if peak := max(process.peak_memory_bytes, usage.get("peak_memory_bytes", 0)):
        usage["peak_memory_bytes"] = peak

    # Without a data area, the agent's count of file I/O reaches us only when the job exits.
    method = Method.JOB_LEVEL if process.has_agent and process.own_totals else Method.OUTSIDE
    method = Method.HOOKS if areas or process.shares_parents_agent else method
    if method is not Method.OUTSIDE:
        usage |= _NO_IO if process.has_agent else _NO_IO | _io_since_exec(process, usage)
        for io in filter(None, (process.io, *[area.io for area in areas])):
            add_usage(usage, io)
    else:
        usage |= {name: process.io.get(name, 0) + amount for name, amount in _io_since_exec(process, usage).items()}
    began = max(timeline.began, min(process.began_tick, now))
    measured_since = min(began, seen.meter.first_tick) if seen and seen.is_chosen else began
    until = ended or now
    if ended and process.last_seen_tick:
        until = min(ended, max(measured_since, process.last_seen_tick, *(area.last_tick for area in areas)))
    elapsed_ns = timeline.ns(timeline.counted(measured_since, until))
    preparing_ns = min(preparing_ns, elapsed_ns)
    _add_times(usage, elapsed_ns - preparing_ns)
    name, arguments, uid = _identity(process)
    return Job(
        pid=process.outer_pid,
        name=name,
        user=user_name(uid),
        command=_command(tuple(arguments)),
        method=method,
        joined_ns=timeline.ns(began - timeline.began),
        runtime=areas[-1].runtime if areas else "",
        ended=ended is not None,
        exit_status=None if ended is None else 128 + process.signal if process.signal else process.exit_code,
        signal=process.signal or process.handled_crash if ended else None,
        usage=usage,
        preparing_ns=preparing_ns,
        cpu_before_join_ns=_cpu_before_join_ns(process, timeline),
    )


def _io_since_exec(process: ProcessEntry, usage: Usage) -> Usage:
    measured = () if process.joined else process.io_before_exec.keys() & usage.keys()
    return {name: max(0, usage[name] - process.io_before_exec[name]) for name in measured}


def _cpu_before_join_ns(process: ProcessEntry, timeline: Timeline) -> int | None:
    if not (process.joined and process.observation and timeline.was_on(process.joined[0])):
        return None
    return max(0, process.joined[1] - process.observation.cpu_before_session_ns)


def _identity(process: ProcessEntry) -> tuple[str, list[str], int]:
    """A job's latest name, arguments and user. The agent tells them at exec and exit, and we see the changes between.

    A job that was killed may have run another program after our last look, and the agent's word is then the later.
    """
    seen = process.observation
    if seen is None or process.own_totals is not None or not seen.arguments:
        return process.names[0], process.arguments, process.uid
    name = job_names(seen.meter.name, seen.arguments)[0]
    uid = seen.uid if process.uid in (0, *seen.uids) else process.uid
    # Until its exec, a child of vfork looks like its parent.
    earlier = [*process.names, *(process.parent.names if process.parent else ())]
    if process.ended_tick and name != process.names[0] and name in earlier:
        return process.names[0], process.arguments, uid
    return name, seen.arguments, uid


def outside_threads(process: ProcessEntry, job: int, timeline: Timeline, job_elapsed_ns: int) -> list[Thread]:
    threads = []
    for tid, meter in process.observation.threads.items() if process.observation else ():
        usage = meter.counted(meter.totals)
        _add_times(usage, min(timeline.ns(timeline.counted(meter.first_tick, meter.last_tick)), job_elapsed_ns))
        if not process.is_agents_thread(tid, meter.name):
            threads.append(Thread(job, tid, meter.name, usage))
    return threads


def _add_times(usage: Usage, elapsed_ns: int) -> None:
    usage["elapsed"] = elapsed_ns
    if "cpu" in usage:
        usage["wait"] = max(0, elapsed_ns - usage["cpu"])
