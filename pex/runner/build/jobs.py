"""A job's row in the collection, from the best account there is of each figure."""

import shlex
from functools import lru_cache

from pex.abi.session import FILE_IO
from pex.collectors.calls.counts import CountedArea
from pex.model.job import Job, Method, Thread, Usage
from pex.process.names import job_names, user_name
from pex.session.process_table import Life, add_usage
from pex.session.timeline import Timeline

_NO_IO = dict.fromkeys(FILE_IO, 0)
_command = lru_cache(maxsize=1024)(shlex.join)


def job_of(life: Life, areas: list[CountedArea], timeline: Timeline, now: int) -> Job:
    meter = life.sighting.meter if life.sighting else None
    ended = life.ended_tick if life.ended_tick and life.ended_tick <= now else None
    usage = dict(life.final_totals or {}) if ended and timeline.was_on(ended) else {}
    if meter:
        if "cpu" in usage:
            usage["cpu"] = max(usage["cpu"], meter.totals.get("cpu", 0))
        usage = meter.counted(meter.totals | usage)
    if peak := max(life.peak_memory_bytes, usage.get("peak_memory_bytes", 0)):
        usage["peak_memory_bytes"] = peak

    # Without a data area, the agent's count of file I/O reaches us only when the job exits.
    method = Method.JOB_LEVEL if life.has_agent and life.own_totals else Method.OUTSIDE
    method = Method.HOOKS if areas or life.shares_parents_agent else method
    measured = () if life.joined else life.io_before_exec.keys() & usage.keys()
    after_exec = {name: max(0, usage[name] - life.io_before_exec[name]) for name in measured}
    if method is not Method.OUTSIDE:
        usage |= _NO_IO | ({} if life.has_agent else after_exec)
        for io in (life.io, *[area.io for area in areas]):
            add_usage(usage, io)
    else:
        usage |= {name: life.io.get(name, 0) + amount for name, amount in after_exec.items()}
    began = max(timeline.began, min(life.began_tick, now))
    measured_since = min(began, life.sighting.meter.first_tick) if life.sighting and life.sighting.is_chosen else began
    _add_times(usage, timeline.ns(timeline.counted(measured_since, ended or now)))
    name, arguments, uid = _identity(life)
    return Job(
        pid=life.sighting.pid if life.sighting else life.pid,
        name=name,
        user=user_name(uid),
        command=_command(tuple(arguments)),
        method=method,
        joined_ns=timeline.ns(began - timeline.began),
        runtime=areas[-1].runtime if areas else "",
        ended=ended is not None,
        exit_status=None if ended is None else 128 + life.signal if life.signal else life.exit_code,
        signal=life.signal or life.handled_crash if ended else None,
        usage=usage,
        cpu_before_join_ns=_cpu_before_join_ns(life, timeline),
    )


def _cpu_before_join_ns(life: Life, timeline: Timeline) -> int | None:
    if not (life.joined and life.sighting and timeline.was_on(life.joined[0])):
        return None
    return max(0, life.joined[1] - life.sighting.cpu_before_session_ns)


def _identity(life: Life) -> tuple[str, list[str], int]:
    """Its latest name, arguments and user. The agent tells them at an exec and at exit, and we see the changes between.

    A job that was killed may have run another program after our last look, and the agent's word is then the later.
    """
    seen = life.sighting
    if seen is None or life.own_totals is not None or not seen.arguments:
        return life.names[0], life.arguments, life.uid
    name = job_names(seen.meter.name, seen.arguments)[0]
    uid = seen.uid if life.uid in (0, *seen.uids) else life.uid
    # Until its exec, a child of vfork looks like its parent.
    earlier = [*life.names, *(life.parent.names if life.parent and not life.has_agent else ())]
    if life.ended_tick and name != life.names[0] and name in earlier:
        return life.names[0], life.arguments, uid
    return name, seen.arguments, uid


def outside_threads(life: Life, job: int, timeline: Timeline) -> list[Thread]:
    threads = []
    for tid, meter in life.sighting.threads.items() if life.sighting else ():
        usage = meter.counted(meter.totals)
        _add_times(usage, timeline.ns(timeline.counted(meter.first_tick, meter.last_tick)))
        threads.append(Thread(job, tid, meter.name, usage))
    return threads


def _add_times(usage: Usage, elapsed_ns: int) -> None:
    usage["elapsed"] = elapsed_ns
    if "cpu" in usage:
        usage["wait"] = max(0, elapsed_ns - usage["cpu"])
