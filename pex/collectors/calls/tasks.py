"""What coroutines and greenlets leave in a data area: suspensions that have not ended, and the links to tasks."""

from collections.abc import Sequence

import numpy as np

from pex.abi.area import TASK_PROCEDURE, ChunkKind, Part
from pex.collectors.calls.area import Areas, Records
from pex.model.columns import Column, Mask
from pex.model.forest import nearest_above, of_parent
from pex.session.process_table import ProcessEntry
from pex.session.timeline import Timeline


def add_awaits(areas: Areas, processes: Sequence[ProcessEntry], timeline: Timeline, now: int) -> None:
    """Fills in the await time of the breakdowns. An open suspension lasts to the end of its program, or to `now`."""
    breakdowns, ends = areas.breakdowns, np.zeros(len(areas.headers), np.uint64)
    area_of_breakdown, area_of_thread = areas.areas_of(ChunkKind.BREAKDOWNS), areas.areas_of(ChunkKind.THREADS)
    for area in set(area_of_breakdown[breakdowns["suspended"] != 0].tolist()):
        process, threads = processes[area], areas.records[area_of_thread == area]
        end = process.last_seen_tick or process.ended_tick or now
        if (exited := int(threads["end_ticks"].max(initial=0))) >= (last := int(threads["last"].max(initial=1))):
            end = exited
        end = min(max(end, last), now)
        ends[area] = (timeline.began + timeline.counted(timeline.began, end) - areas.headers[area].await_origin) % 2**64
    ticks = breakdowns["await_balance"] + breakdowns["suspended"] * ends[area_of_breakdown]
    breakdowns["parts"][:, Part.PART_AWAIT] = np.maximum(ticks.view(np.int64), 0)


def without_links(paths: Records, parent: Column) -> tuple[Mask, Column, Mask]:
    """Which paths are links, the parent of each path once those are gone, and which paths begin a task."""
    is_link: Mask = paths["procedure"] == TASK_PROCEDURE
    if not is_link.any():
        return is_link, parent, is_link
    return is_link, nearest_above(parent, ~is_link), of_parent(parent, is_link)
