"""A job's row in the collection, from the best account there is of each figure."""

import shlex
from collections import Counter

from pex.collector.counts import CountedArea
from pex.collector.layout import FILE_IO
from pex.collector.lives import Life
from pex.collector.naming import user_name
from pex.collector.sighting import Meter
from pex.collector.timeline import Timeline
from pex.model.job import Job, Method, Thread, Usage


def job_of(life: Life, areas: list[CountedArea], timeline: Timeline, now: int) -> Job:
    meter = life.sighting.meter if life.sighting else Meter("", 0, 0)
    ended = life.ended_tick if life.ended_tick and life.ended_tick <= now else None
    totals = dict(meter.totals)
    if ended and timeline.was_on(ended):
        totals |= {
            name: max(total, totals.get(name, 0)) if name == "cpu" else total
            for name, total in (life.final_totals or {}).items()
        }
    usage = meter.counted(totals)
    if peak := max(life.peak_memory_bytes, usage.get("peak_memory_bytes", 0)):
        usage["peak_memory_bytes"] = peak

    # Without a data area, the agent's count of file I/O reaches us only when the job exits.
    method = Method.HOOKS if areas else Method.JOB_LEVEL if life.has_agent and life.own_totals else Method.OUTSIDE
    if method is not Method.OUTSIDE:
        io = sum((Counter(area.io) for area in areas), Counter(life.io))
        usage |= {name: io[name] for name in FILE_IO}

    began = max(timeline.began, min(life.began_tick, now))
    measured_since = min(began, meter.first_tick) if life.sighting and life.sighting.is_chosen else began
    _add_times(usage, timeline.ns(timeline.counted(measured_since, ended or now)))
    return Job(
        pid=life.sighting.pid if life.sighting else life.pid,
        name=life.names[0],
        user=user_name(life.uid),
        command=shlex.join(life.arguments),
        method=method,
        joined_ns=timeline.ns(began - timeline.began),
        runtime=areas[-1].runtime if areas else "",
        ended=ended is not None,
        exit_status=None if ended is None else 128 + life.signal if life.signal else life.exit_code,
        signal=life.signal or life.handled_crash if ended else None,
        usage=usage,
    )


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
