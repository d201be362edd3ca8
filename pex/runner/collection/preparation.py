"""The time that jobs spent waiting for pex to prepare their native code, which is left out of their elapsed time.

It is also left out of the elapsed time of a parent that was waiting for that child alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from pex.session.process_table import ProcessEntry
from pex.session.timeline import Timeline


def preparing_ns(processes: Sequence[ProcessEntry], timeline: Timeline, now: int) -> dict[ProcessEntry, int]:
    """Each job's own waits, and those of the children that it was waiting for. Parents come first in `processes`."""
    found, children = dict[ProcessEntry, int](), defaultdict[ProcessEntry | None, list[ProcessEntry]](list)
    for process in reversed(processes):
        found[process] = own_ns = sum(_own_waits_ns(process, timeline, now)) if process.runner_waits else 0
        for child in _only_children(children.pop(process), now) if process in children else ():
            if child.ended_tick and child.reaped_tick:  # A parent that came late for the status lost that much less.
                found[process] += max(0, found[child] - timeline.ns(child.reaped_tick - child.ended_tick))
        if found[process] > own_ns:  # Nor did it lose the time in which it computed.
            life_ns = timeline.ns(timeline.counted(process.began_tick, min(process.ended_tick or now, now)))
            found[process] = max(own_ns, min(found[process], life_ns - (process.final_totals or {}).get("cpu", 0)))
        children[process.parent].append(process)
    return found


def _own_waits_ns(process: ProcessEntry, timeline: Timeline, now: int) -> Iterator[int]:
    """The job's other threads may compute meanwhile, and that time is the job's own."""
    end = min(process.ended_tick or now, now)
    for wait in process.runner_waits:
        yield max(0, timeline.ns(timeline.counted(wait.began_tick, min(wait.ended_tick or end, end))) - wait.cpu_ns)


def _only_children(children: list[ProcessEntry], now: int) -> Iterator[ProcessEntry]:
    """Those that ran with no sibling beside them. A parent of several may have been waiting for any."""
    ordered, latest_end = sorted(children, key=attrgetter("began_tick")), 0
    for child, following in zip(ordered, [*ordered[1:], None], strict=False):
        end = child.ended_tick or now
        if latest_end <= child.began_tick and (following is None or end <= following.began_tick):
            yield child
        latest_end = max(latest_end, end)
