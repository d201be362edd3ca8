"""Folded stacks, as flame graph tools read them: `outer;inner 1234` on each line."""

import numpy as np

from pex.analysis.paths.shaping import OWNER
from pex.model.forest import Walk, depths
from pex.model.metrics import Unit
from pex.model.progress import tracked
from pex.render.exports.flame import Flame
from pex.render.exports.names import frame_label
from pex.render.exports.request import Request

_BATCH = 8192


def write(request: Request) -> None:
    flame = Flame.of(request, any_depth=False)
    paths, metric = flame.paths, flame.measure.metric
    order = Walk.of(paths.parent, paths[OWNER], paths.location).order
    weights = paths[metric.name][order]
    if metric.unit is Unit.NANOSECONDS:
        # Rounding the running sum keeps the total, and that of every subtree, within a microsecond.
        weights = np.diff((np.cumsum(weights) + 500) // 1000, prepend=0)
    names = [_part(frame_label(frame)) for frame in paths.frames]
    roots = [b"".join(_part(label) + b";" for label in labels) for labels in flame.owners]
    columns = (depths(paths.parent)[order], paths[OWNER][order], paths.location[order], weights)
    stack: list[bytes] = []
    with request.open() as stream:
        for start in tracked(range(0, len(order), _BATCH), "Exporting"):
            batch = (column[start : start + _BATCH].tolist() for column in columns)
            for depth, owner, frame, weight in zip(*batch, strict=True):
                stack[depth:] = [names[frame]]
                if weight:
                    stream.write(b"%b%b %d\n" % (roots[owner], b";".join(stack), weight))
    unit = ", in microseconds" if metric.unit is Unit.NANOSECONDS else ""
    request.notes.append(f"The figures are {metric.name}{unit}. --metric chooses another.")


def _part(label: str) -> bytes:
    """The format has no way to quote its separator."""
    return label.replace(";", ",").encode()
