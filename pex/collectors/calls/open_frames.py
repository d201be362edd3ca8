"""The time since a thread's last event, which the agent has had no chance to charge."""

from pex.abi.area import ThreadRecord
from pex.session.process_table import ProcessEntry
from pex.session.timeline import Timeline


def uncharged(
    record: ThreadRecord, process: ProcessEntry, timeline: Timeline, now: int, *, is_alone: bool
) -> tuple[int, int]:
    """The thread's uncharged elapsed and wait ticks, up to the job's end or to `now`.

    A later reading of the thread's CPU clock tells how much of the gap was waiting, and the part while collection was
    on gets the same proportion, as in `agent/calls/time/clock.c`. With no such reading the gap is left out.
    `is_alone` says that the job's data area has no other thread, so that the job's own CPU time can be that reading.
    """
    if record.end_ticks >= record.last:
        end, reading = min(record.end_ticks, now), (record.end_ticks, record.end_cpu_ns)
    else:
        end = min(process.last_seen_tick or process.ended_tick or now, now)
        reading = _latest_reading(record.tid, process, is_alone)
    tick, cpu_ns = reading
    if min(tick, end) <= record.last:
        return 0, 0
    off_processor = tick - record.mark_ticks - (cpu_ns - record.mark_cpu_ns) * timeline.ticks_per_ns
    off_processor += max(0, record.mark_ticks - record.last)  # The thread was held up in the agent's own reading.
    elapsed = timeline.counted(record.last, end)
    return elapsed, int(elapsed * max(0.0, min(1.0, off_processor / (tick - record.last))))


def _latest_reading(tid: int, process: ProcessEntry, is_alone: bool) -> tuple[int, int]:
    """A tick, and the thread's CPU time then."""
    threads = process.observation.threads if process.observation else {}
    totals = process.final_totals
    if process.ended_tick and totals and is_alone and tid == process.pid and threads.keys() <= {tid}:
        return process.ended_tick, totals["cpu"]
    meter = threads.get(tid)
    return (meter.last_tick, meter.totals["cpu"]) if meter and "cpu" in meter.totals else (0, 0)
