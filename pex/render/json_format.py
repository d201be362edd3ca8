"""A report as JSON: the collection, its warnings, and a row on each line."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

from pex.analysis.listing import Report
from pex.analysis.profile.quality import Sampling
from pex.analysis.rows import Field
from pex.analysis.skipped import skipped_counts
from pex.model.collection import Collection
from pex.render.page import Page
from pex.render.text import printable

_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)


def render(report: Report, page: Page) -> Iterator[str]:
    yield f'{{"collection": {_encode(describe(report.collection))},\n"warnings": {_encode(report.warnings)},\n"rows": ['
    separator = "\n"
    fields = report.data.fields
    template = "{" + ", ".join(f'"{name}": %s' for name in fields) + "}"
    for columns in chain.from_iterable(rows.columns() for rows in report.batches()):
        encoded = map(_encode_column, fields.values(), columns)
        yield separator + ",\n".join([template % row for row in zip(*encoded, strict=True)])
        separator = ",\n"
    yield "\n]}\n"


def describe(collection: Collection) -> dict[str, Any]:
    overhead = collection.overhead_removed_ns
    return {
        "name": collection.name,
        "type": collection.type,
        "definition": collection.definition,
        "started": collection.started.isoformat(),
        "elapsed_us": collection.elapsed_ns / 1000,
        "overhead_removed_us": None if overhead is None else overhead / 1000,
        "lost": collection.lost,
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
        "host": collection.machine.host,
        "pex_version": collection.pex_version,
        **(asdict(Sampling.of(collection, collection.profile)) if collection.profile else {}),
    }


def _encode_column(field: Field, cells: list[Any]) -> list[Any]:
    if field.lookup is None and field.values.dtype.kind != "b":
        return ["null" if cell is None else cell for cell in cells]
    texts = {cell: _encode(cell) for cell in set(cells)}
    return [texts[cell] for cell in cells]


def _encode(value: Any) -> str:
    return _UNSAFE.sub(_escape, _ENCODER.encode(value))


def _escape(found: re.Match[str]) -> str:
    """Strict parsers refuse a lone surrogate even as an escape, so it is spelled out as text."""
    char = found.group()
    return "\\" + printable(char) if char >= "\ud800" else f"\\u{ord(char):04x}"
