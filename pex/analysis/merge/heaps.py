"""Adds up heaps. The runs are laid end to end, so the peak is that of the one in which it was highest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pex.analysis.merge.code import Code
from pex.analysis.merge.parts import Part
from pex.model.columns import Figures, joined, joined_rows
from pex.model.heap import MOST_POINTS, Growth, Heap
from pex.model.metrics import HEAP_METRICS, HEAP_VARIANCES, Unit
from pex.model.stacks import joined_stacks


def merged_heap(parts: Sequence[Part], labels: Sequence[str]) -> tuple[Heap | None, list[str]]:
    """Returns a warning too if the heap is left out, as its sums would be of only some collections."""
    heaps = [part.collection.heap for part in parts if part.collection.heap]
    if lacking := [label for part, label in zip(parts, labels, strict=True) if not part.collection.heap]:
        return None, [f"The heap's totals are left out, because {lacking[0]} did not keep them."] * bool(heaps)
    pairs, code = list(zip(parts, heaps, strict=True)), Code()
    sample_bytes = max(heap.sample_bytes for heap in heaps)
    top, highest = max(pairs, key=lambda pair: int(pair[1].stacks["peak_bytes"].sum()))
    stacks = joined_stacks(
        replace(heap.stacks, metrics=_figures(heap, sample_bytes, has_peak=part is top)).renumbered(
            code.add(heap, part.symbol), part.thread
        )
        for part, heap in pairs
    )
    merged = Heap(
        sample_bytes=sample_bytes,
        peak_ns=None if highest.peak_ns is None else highest.peak_ns + top.offset_ns,
        growth=_growth(pairs).regrouped(np.arange(len(stacks))),
        stacks=stacks,
        images=code.images.items,
        sources=code.sources.items,
        locations=code.locations.items,
        extents=code.extents.items,
    )
    return merged, []


def _figures(heap: Heap, sample_bytes: int, *, has_peak: bool) -> Figures:
    """With the variances in the unit of the merged heap. Where every block was tracked, they are 0."""
    figures, zeros = dict(heap.stacks.metrics), np.zeros(len(heap.stacks), np.int64)
    for metric in HEAP_METRICS if sample_bytes else ():
        if variance := HEAP_VARIANCES.get(metric.name):
            scale = heap.sample_bytes / sample_bytes if metric.unit is Unit.BYTES else 1
            figures[variance.name] = np.rint(figures.get(variance.name, zeros) * scale).astype(np.int64)
    return {name: column if has_peak or not name.startswith("peak_") else zeros for name, column in figures.items()}


def _growth(pairs: Sequence[tuple[Part, Heap]]) -> Growth:
    """What one run held is gone at the first point of the next. Of too many points, evenly spread ones are kept."""
    growths, lengths = [heap.growth for _, heap in pairs], [len(heap.stacks) for _, heap in pairs]
    times = np.maximum.accumulate(joined(heap.growth.time_ns + part.offset_ns for part, heap in pairs))
    counts = [len(growth.time_ns) for growth in growths]
    stack, change = joined_rows([each.stack for each in growths], lengths), joined(each.change for each in growths)
    gone = np.repeat(np.cumsum(counts), [len(growth) for growth in growths])
    point = np.append(joined_rows([each.point for each in growths], counts), gone)
    kept = np.linspace(0, len(times) - 1, min(len(times), MOST_POINTS)).round().astype(np.int64)
    is_seen = point < len(times)
    stack, change = np.tile(stack, 2)[is_seen], np.append(change, -change)[is_seen]
    return Growth(times[kept], np.searchsorted(kept, point[is_seen]), stack, change)
