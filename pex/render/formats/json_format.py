"""A report as JSON: the collection, its warnings, and a row on each line."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pex.analysis.jobs.balance import Balance, balances, unattributed_ns
from pex.analysis.listing.listing import Report
from pex.analysis.listing.rows import Field
from pex.analysis.samples.quality import Sampling
from pex.analysis.skipped import skipped_counts
from pex.analysis.stacks.margins import total_margin
from pex.analysis.stacks.totals import grand_totals
from pex.model.collection import Collection
from pex.render.escapes import json_text
from pex.render.formats.plain import json_document
from pex.render.page import Page


def as_json(report: Report, page: Page) -> Iterator[str]:
    fields = report.data.fields
    template = "{" + ", ".join(f'"{name}": %s' for name in fields) + "}"
    batches = (map(_encode_column, fields.values(), columns) for rows in report.batches() for columns in rows.columns())
    rows = ([template % row for row in zip(*columns, strict=True)] for columns in batches)
    return json_document({"collection": describe(report.collection), "warnings": report.warnings}, rows)


def describe(collection: Collection) -> dict[str, Any]:
    return {
        "name": collection.name,
        "type": collection.type,
        "definition": collection.definition,
        "started": collection.started.isoformat(),
        "elapsed_us": collection.elapsed_ns / 1000,
        "overhead_removed_us": _microseconds(collection.overhead_removed_ns),
        "unattributed_cpu_us": _microseconds(unattributed_ns(collection)),
        "cpu_margin_us": _microseconds(total_margin(grand_totals(collection))),
        "lost": None if collection.lost_more else collection.lost,
        "complete": collection.complete,
        "command": collection.command or None,
        "hierarchical": collection.hierarchical,
        "jobs": len(collection.jobs),
        "patchable": sum(each.patchable for each in collection.objects),
        "skipped": len(collection.skipped),
        "objects": [
            {**asdict(each), "build_id": each.build_id or None, "skipped": skipped}
            for each, skipped in zip(collection.objects, skipped_counts(collection), strict=True)
        ],
        "host": collection.machine.host if len(collection.hosts) == 1 else None,
        **({"merged": [*map(_describe_origin, balances(collection))]} if collection.origins else {}),
        "pex_version": collection.pex_version,
        **(asdict(Sampling.of(collection, collection.profile)) if collection.profile else {}),
    }


def _describe_origin(balance: Balance) -> dict[str, Any]:
    origin = balance.origin
    return {
        "host": origin.machine.host,
        "collection": origin.name,
        "started": origin.started.isoformat(),
        "definition": origin.definition,
        "command": origin.command or None,
        "elapsed_us": origin.elapsed_ns / 1000,
        "offset_us": origin.offset_ns / 1000,
        "overhead_removed_us": _microseconds(origin.overhead_removed_ns),
        "lost": origin.total_lost,
        "complete": origin.complete,
        "unattributed_cpu_us": _microseconds(balance.unattributed_ns),
    }


def _microseconds(ns: int | None) -> float | None:
    return None if ns is None else ns / 1000


def _encode_column(field: Field, cells: list[Any]) -> list[Any]:
    if field.lookup is None and field.values.dtype.kind != "b":
        return ["null" if cell is None else cell for cell in cells]
    texts = {cell: json_text(cell) for cell in set(cells)}
    return [texts[cell] for cell in cells]
