"""The slowest requests, from the chunks that hold their logs to trees."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from pex.abi.area import ITEMS_IN_CHUNK, ChunkKind, ItemPart, Part
from pex.collectors.calls.area import Areas, Records
from pex.collectors.calls.breakdowns import part_figures
from pex.model.columns import NONE, Column, Mask, group_ids, sum_by
from pex.model.forest import nearest
from pex.model.metrics import CALLS, CPU, ELAPSED, STARTS_TASK, WAIT
from pex.model.slowest import IS_FIRST, KEPT, LATENCY, STARTED
from pex.model.stacks import StackTable, joined_stacks
from pex.session.timeline import Timeline

_LONGEST_TICKS = 2**50


class SlowestDecoder:
    """`row_of_path` leads from the areas' paths to the rows of `tree`, and `is_request` flags those rows."""

    def __init__(
        self, areas: Areas, tree: StackTable, row_of_path: Column, is_request: Mask, timeline: Timeline
    ) -> None:
        self._areas, self._tree, self._timeline = areas, tree, timeline
        self._row_of_path = np.append(row_of_path, NONE)
        self._request_of = np.append(nearest(tree.parent, is_request), NONE)

    def table(self, symbols: Callable[[Column], Column]) -> StackTable:
        """`symbols` numbers the symbols of procedures."""
        return joined_stacks(self._request(*each, symbols) for each in self._slowest())

    def _slowest(self) -> Iterator[tuple[np.void, Records]]:
        """The header and the items of the slowest of each name, among those that were written whole."""
        chunks, areas = self._areas.slow_requests, self._areas
        group, first = group_ids(areas.areas_of(ChunkKind.SLOW_REQUESTS), chunks["serial"].astype(np.int64))
        runs = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group)))
        kept: Counter[int] = Counter()
        for number in np.argsort(chunks["latency"][first])[::-1].tolist():
            header, run = chunks[first[number]], runs[number]
            if header["serial"] and kept[header["procedure"]] < KEPT:
                items = chunks["items"][run][np.arange(ITEMS_IN_CHUNK) < chunks["count"][run, None]]
                if len(items) == header["total"]:
                    kept[header["procedure"]] += 1
                    yield header, items

    def _paths(self, root: int, rows: list[int]) -> tuple[Column, Column, Column]:
        """The request's own tree, as a row of the whole tree and a parent for each path, and the path of each row.

        A request that was renamed as it ran has rows below both names. Those below no request have the path NONE.
        """
        origins, parents = [root], [NONE]
        place, children = {NONE: NONE, root: 0} if root != NONE else {NONE: NONE}, dict[tuple[int, int], int]()
        for row in rows:
            chain = []
            while row not in place:
                chain.append(row)
                row = int(self._tree.parent[row])
            above = place[row]
            for row in reversed(chain):
                if above != NONE:
                    parent, above = above, children.setdefault((above, self._tree.location[row]), len(origins))
                    if above == len(origins):
                        origins.append(row)
                        parents.append(parent)
                elif self._request_of[row] == row and not self._is_above(row, root):
                    above = 0
                place[row] = above
        return np.array(origins), np.array(parents), np.array([place[row] for row in rows], np.int64)

    def _is_above(self, request: int, row: int) -> bool:
        while row not in (NONE, request):
            row = int(self._request_of[self._tree.parent[row]])
        return row == request

    def _request(self, header: np.void, items: Records, symbols: Callable[[Column], Column]) -> StackTable:
        areas, tree, ticks_per_ns = self._areas, self._tree, self._timeline.ticks_per_ns
        cells = np.append(header["node"], items["node"])
        root, *of_items = self._row_of_path[areas.rows(ChunkKind.PATHS, cells)].tolist()
        rows, parents, place = self._paths(root, of_items)
        time, calls = np.clip(items["time"], 0, _LONGEST_TICKS), items["calls"].astype(np.int64)
        is_statement = items["part"] == ItemPart.ITEM_STATEMENT
        callers = np.maximum(place[is_statement], 0)
        place[is_statement] = len(rows) + np.arange(len(callers))
        count = len(rows) + len(callers)

        ticks = np.zeros((count + 1, max(ItemPart) + 1), np.int64)
        np.add.at(ticks, (place, np.minimum(items["part"], max(ItemPart))), time)
        cpu, wait, latency = (
            (ticks[:-1, part] / ticks_per_ns).astype(np.int64)
            for part in (ItemPart.ITEM_CPU, ItemPart.ITEM_WAIT, ItemPart.ITEM_STATEMENT)
        )
        metrics = {CALLS.name: sum_by(place, calls, count + 1)[:-1], CPU.name: cpu, WAIT.name: wait}
        metrics |= {ELAPSED.name: cpu + wait, **part_figures(ticks[:-1, : Part.PARTS], wait, ticks_per_ns)}
        labels = {label.name: np.zeros(count, np.int64) for label in (STARTED, IS_FIRST, STARTS_TASK)}
        if STARTS_TASK.name in tree.labels:
            labels[STARTS_TASK.name][1 : len(rows)] = tree.labels[STARTS_TASK.name][rows[1:]]
        in_worker = (parents == 0) & (tree.thread[rows] != tree.thread[root])  # It runs while the request awaits it.
        labels[STARTS_TASK.name][: len(rows)] |= in_worker
        metrics[CALLS.name][0], labels[IS_FIRST.name][0] = 1, bool(header["is_first"])
        since_start = self._timeline.counted(self._timeline.began, int(header["began"]))
        labels[STARTED.name][0] = self._timeline.ns(min(since_start, 2**56))
        latency[0] = np.clip(header["latency"], 0, _LONGEST_TICKS) / ticks_per_ns
        named = symbols(np.append(header["procedure"], items["statement"][is_statement]))
        return StackTable(
            location=np.concatenate([named[:1], tree.location[rows[1:]], named[1:]]),
            thread=np.repeat(areas.rows(ChunkKind.THREADS, np.array([header["thread"]])), count),
            parent=np.append(parents, callers),
            metrics=metrics,
            labels=labels | {LATENCY.name: latency},
        )
