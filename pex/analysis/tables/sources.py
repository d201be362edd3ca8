"""Where the tables' rows come from."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pex.analysis.events.event_fields import EventFields
from pex.analysis.events.selection import Selection
from pex.analysis.heap.selection import HeapSelection
from pex.analysis.jobs.balance import balances
from pex.analysis.jobs.unattributed import collection_warnings
from pex.analysis.listing.owners import Owners, origin_owners, owner_fields
from pex.analysis.listing.rows import Field, Fields, Rows
from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.analysis.samples.locations import of_kind
from pex.analysis.stacks.flat import code_keys, rows_by_code
from pex.model.collection import Collection, Origin
from pex.model.columns import NONE, Column, sum_by
from pex.model.metrics import Unit
from pex.model.symbol import SymbolKind


def reported(kind: str, *by: str, tree: bool = False) -> Callable[[Collection], Iterator[Rows]]:
    """A report's rows. Merged collections stay apart, and so do jobs if the report keeps them so."""

    def source(collection: Collection) -> Iterator[Rows]:
        is_by_code_alone = len(by) <= 1 and kind not in ("task", "skipped")
        apart = ("collection",) if is_by_code_alone and collection.merge_jobs else ()
        rows = build_report(collection, Query(type=kind, by=(*apart, *by), view="tree" if tree else None)).rows
        fields = {name: field.take(rows.order) for name, field in rows.fields.items()}
        if tree:
            fields |= _links(_parents(fields["depth"].values))
        yield _rows(fields)

    return source


def heap_paths(collection: Collection) -> Iterator[Rows]:
    """Events have no lines."""
    return reported("heap", "statement" if collection.heap else "procedure", tree=True)(collection)


def heap_history(collection: Collection) -> Iterator[Rows]:
    """Libraries are charged to their callers, as in the growth report. A statement that held nothing has no row."""
    by = ("collection" if collection.merge_jobs else "job", "statement")
    selection = HeapSelection.of(collection, Query(type="growth", view="flat", by=by, charge_back=True))
    growth, key = selection.heap.growth, code_keys(selection, selection.stacks, selection.code, selection.selected)
    totals = selection.add_up(key, cumulative=False)
    live = growth.live_bytes(np.where(key == NONE, NONE, np.searchsorted(totals.key, key)), len(totals.key))
    point, row = np.nonzero(live.T)
    fields = {name: field.take(row) for name, field in selection.names(rows_by_code(selection, totals)).items()}
    fields["time_us"] = Field(growth.time_ns[point], Unit.NANOSECONDS)
    yield _rows(fields | {"live_bytes": Field(live[row, point], Unit.BYTES)})


def events(collection: Collection) -> Iterator[Rows]:
    selection, count = Selection.of(collection, Query()), 0
    fields_of = EventFields(selection)
    for batch in selection.in_window((), selection.window):
        fields = fields_of(batch)
        fields["unfinished"] = replace(fields["unfinished"], lookup=None)
        yield _rows({**fields, "id": Field(count + np.arange(1, len(batch) + 1)), "stack_id": Field(batch.stack + 1)})
        count += len(batch)


def stacks(collection: Collection) -> Iterator[Rows]:
    selection = Selection.of(collection, Query())
    rows = selection.trace.stacks
    fields = {
        **_links(rows.parent),
        **EventFields(selection).location_fields(rows.thread, rows.location),
        "depth": Field(rows["height"] - 1, known=rows["height"] > 0),
        "is_last": Field(rows["is_last"]),
    }
    yield _rows(fields)


def origins(collection: Collection) -> Iterator[Rows]:
    found, profile = collection.origins_or_self, collection.profile

    def column(read: Callable[[Origin], Any]) -> Field:
        return Field.of([read(origin) for origin in found])

    def time(read: Callable[[Origin], int | None]) -> Field:
        return Field.of_numbers([read(origin) for origin in found], Unit.NANOSECONDS)

    fields = {
        **owner_fields(origin_owners(collection, "collection")[0], np.arange(len(found))),
        "type": column(lambda origin: collection.type),
        "definition": column(lambda origin: origin.definition),
        "command": column(lambda origin: origin.command or None),
        "elapsed_us": time(lambda origin: origin.elapsed_ns),
        "offset_us": time(lambda origin: origin.offset_ns),
        "overhead_removed_us": time(lambda origin: origin.overhead_removed_ns),
        "unattributed_cpu_us": Field.of_numbers(
            [each.unattributed_ns for each in balances(collection)], Unit.NANOSECONDS
        ),
        "lost": column(lambda origin: origin.total_lost),
        "complete": column(lambda origin: origin.complete),
        "interval_us": time(lambda origin: profile.interval_ns if profile else None),
        "misses": _misses(collection),
        "kernel": column(lambda origin: origin.machine.kernel or None),
        "processor": column(lambda origin: origin.machine.processor or None),
        "processors": column(lambda origin: origin.machine.processors or None),
        "memory_bytes": column(lambda origin: origin.machine.memory_bytes or None),
    }
    yield _rows(fields)


def warnings(collection: Collection) -> Iterator[Rows]:
    yield _rows({"warning": Field.of(collection_warnings(collection))})


def _misses(collection: Collection) -> Field:
    count, profile = len(collection.origins_or_self), collection.profile
    if profile is None:
        return Field.absent(count, Unit.COUNT)
    origin = Owners.of(collection, Query(by=("collection",))).of_thread[profile.stacks.thread]
    missed = of_kind(collection, profile, SymbolKind.MISSED)[profile.stacks.location]
    return Field(sum_by(origin, profile.stacks["samples"] * missed, count + 1)[:count])


def _parents(depth: Column) -> Column:
    """In depth-first order, a row's parent is the last one before it that is one less deep."""
    key = depth * len(depth) + np.arange(len(depth))
    order = np.argsort(key)
    return np.where(depth == 0, NONE, order[np.searchsorted(key[order], key - len(depth)) - 1])


def _links(parent: Column) -> Fields:
    return {"id": Field(np.arange(1, len(parent) + 1)), "parent_id": Field(parent + 1, known=parent != NONE)}


def _rows(fields: Fields) -> Rows:
    return Rows(fields, np.arange(len(next(iter(fields.values())).values)))
