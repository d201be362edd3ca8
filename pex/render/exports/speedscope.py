"""speedscope's JSON. A tree is written as the opening and closing of its frames, which takes two events for a path."""

import json
from collections.abc import Iterator

import numpy as np

from pex.analysis.paths.gather import Frame, Paths
from pex.analysis.paths.shaping import OWNER
from pex.model.columns import Column
from pex.model.forest import Walk, depths
from pex.model.metrics import Unit
from pex.model.progress import tracked
from pex.render.exports.flame import Flame
from pex.render.exports.names import frame_label
from pex.render.exports.request import Request
from pex.render.text import printable

_SCHEMA = "https://www.speedscope.app/file-format-schema.json"
_UNITS = {Unit.NANOSECONDS: "nanoseconds", Unit.BYTES: "bytes", Unit.COUNT: "none"}
_BATCH = 65536


def write(request: Request) -> None:
    flame = Flame.of(request, any_depth=True)
    with request.open() as stream:
        stream.writelines(piece.encode() for piece in _pieces(request, flame))
    request.notes.append(f"The figures are {flame.measure.name}. --metric chooses another.")


def _pieces(request: Request, flame: Flame) -> Iterator[str]:
    collection, paths, metric = request.collection, flame.paths, flame.measure.metric
    name = printable(collection.name)
    head = {"$schema": _SCHEMA, "name": name, "exporter": f"pex@{collection.pex_version}"}
    head_text = json.dumps({**head, "shared": {"frames": [_frame(frame) for frame in paths.frames]}})
    yield f'{head_text[:-1]}, "profiles": ['
    row, opens, at = _events(paths, paths[metric.name])
    owners, starts = np.unique(paths[OWNER][row], return_index=True)
    sections = list(zip(owners.tolist(), starts.tolist(), [*starts[1:].tolist(), len(row)], strict=False))
    for owner, start, stop in sections or [(-1, 0, 0)]:
        since, until = (int(at[start]), int(at[stop - 1])) if sections else (0, 0)
        title = f"{', '.join(flame.owners[owner]) or name}: {metric.title}"
        head = {"type": "evented", "name": title, "unit": _UNITS[metric.unit]}
        head_text = json.dumps({**head, "startValue": 0, "endValue": until - since})
        yield f'{"," if start else ""}\n{head_text[:-1]}, "events": ['
        for first in tracked(range(start, stop, _BATCH), "Exporting"):
            batch = slice(first, min(first + _BATCH, stop))
            events = zip(
                opens[batch].tolist(), paths.location[row[batch]].tolist(), (at[batch] - since).tolist(), strict=True
            )
            yield "," * (first > start)
            yield ",".join(
                f'{{"type":"{"CO"[is_open]}","frame":{frame},"at":{time}}}' for is_open, frame, time in events
            )
        yield "]}"
    yield "]}\n"


def _events(paths: Paths, own: Column) -> tuple[Column, Column, Column]:
    """Each event's row, 1 if it opens the frame, and its position. A frame's own figure comes before its callees'."""
    walk, rows = Walk.of(paths.parent, paths[OWNER], paths.location), np.arange(len(paths))
    opening = 2 * walk.start - depths(paths.parent)  # All earlier rows have opened, and closed unless they are above.
    row, opens = np.empty(2 * len(paths), np.int64), np.zeros(2 * len(paths), np.int64)
    row[opening] = row[opening + 2 * (walk.end - walk.start) - 1] = rows
    opens[opening] = 1
    steps = own[row] * opens
    return row, opens, np.cumsum(steps) - steps


def _frame(frame: Frame) -> dict[str, str | int]:
    file, line = frame.file or frame.symbol.file, frame.line or frame.symbol.line
    known = {"file": file and printable(file), "line": line}
    return {"name": frame_label(frame), **{key: value for key, value in known.items() if value}}
