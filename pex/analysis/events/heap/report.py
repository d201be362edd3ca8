"""The summary of the heap, by the code that allocated."""

from dataclasses import replace

import numpy as np

from pex.analysis.events.heap.usage import HeapUse
from pex.analysis.events.selection import Selection
from pex.analysis.events.summary import summary, summed
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.events.kinds import EventKind
from pex.model.metrics import HEAP_METRICS, Unit

_NOTABLE_SHARE = 0.05
_NEED_FREES = ("frees", "peak_bytes", "unfreed_blocks", "unfreed_bytes", "still_mapped_bytes")
_SHOWN = (
    TableColumn("peak_bytes", "at peak", Priority.HIGH),
    TableColumn("unfreed_bytes", "never freed", Priority.HIGH),
    TableColumn("unfreed_blocks", "blocks", Priority.MEDIUM, hide_if_empty=True),
    TableColumn("bytes", "allocated", Priority.HIGH),
    TableColumn("allocations", "allocations", Priority.HIGH),
    TableColumn("mapped_bytes", "mapped", Priority.MEDIUM, hide_if_empty=True),
    TableColumn("still_mapped_bytes", "still mapped", Priority.LOW, hide_if_empty=True),
)
_MEANINGS = {
    "peak_bytes": "at the peak",
    "unfreed_bytes": "never freed",
    "unfreed_blocks": "blocks never freed",
    "bytes": "allocated",
    "mapped_bytes": "mapped",
    "still_mapped_bytes": "still mapped",
}


def heap_listing(collection: Collection, query: Query) -> Listing:
    query = query if query.by else replace(query, by=("procedure",))
    selection = Selection.of(collection, query)
    use = HeapUse.of(selection)
    used = np.flatnonzero(use.stacks["allocations"] + use.stacks["mapped_bytes"])
    rows, sums = summary(
        "Heap", selection, query, replace(use.stacks, location=selection.requester, labels={}).take(used)
    )
    figures = {metric.column: summed(sums[metric.name], metric.unit) for metric in HEAP_METRICS}
    has_frees = EventKind.FREE in selection.trace.kinds
    unmeasured = {} if has_frees else dict.fromkeys(_NEED_FREES, "frees were not traced. Collect with HEAPEVENTS")
    figures |= {name: Field.absent(len(rows), figures[name].unit or Unit.COUNT) for name in unmeasured}
    order = np.argsort(-figures["bytes"].values, kind="stable")  # It settles ties in any other order.
    fields = {name: field.take(order) for name, field in {**rows.fields, **figures}.items()}
    notable = [
        fields[name].values > _NOTABLE_SHARE * (fields[name].total or 0)
        for name in ("bytes", "unfreed_bytes", "mapped_bytes")
    ]
    totals = [(name, _MEANINGS[name]) for name in ("peak_bytes", "unfreed_bytes", "bytes") if name not in unmeasured]
    heading = [(fields[name].total or 0, Unit.BYTES, words) for name, words in totals]
    if mapped := fields["mapped_bytes"].total:
        heading.append((mapped, Unit.BYTES, "mapped"))
    if use.collections:
        heading.append((use.collecting_ns, Unit.NANOSECONDS, "in gc"))
    return replace(
        rows,
        fields=fields,
        default_sort="peak_bytes" if has_frees else "bytes",
        shown=[*_SHOWN, *rows.shown],
        additive=tuple(figures),
        urgent=np.any(notable, axis=0),
        warnings=selection.warnings + (_doubts(collection) if has_frees else []),
        if_empty="No allocation was found.",
        unmeasured=unmeasured,
        meanings=_MEANINGS,
        summary=heading,
    )


def _doubts(collection: Collection) -> list[str]:
    doubts = []
    if collection.lost:
        doubts.append('The peak and "never freed" are uncertain: the lost events may have made or freed blocks.')
    if collection.origins:
        doubts.append("Peaks do not add up: the peak is that of the one merged collection in which it was highest.")
    if not collection.command:
        doubts.append("Blocks that a job had before it was joined are unknown, so the peak leaves them out.")
    if not all(job.ended and job.signal is None for job in collection.jobs):
        doubts.append('A job was killed or is still running, so "never freed" takes in blocks that it was still using.')
    return doubts
