"""A table's rows, a batch at a time, as whole columns that a database or a columnar file can take."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from pex.analysis.listing.rows import Field
from pex.analysis.platform import platform_of
from pex.analysis.tables.columns import Type, type_of
from pex.analysis.tables.schema import Table
from pex.model.collection import Collection
from pex.model.columns import Mask
from pex.model.metrics import Unit
from pex.model.progress import progress
from pex.render.text import printable

_T = TypeVar("_T")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Cells(Generic[_T]):
    values: NDArray[Any]
    known: Mask | None
    lookup: _T | None
    """If there is a lookup, `values` are indexes into it, and none is negative."""


def table_batches(
    collection: Collection,
    table: Table,
    columns: Sequence[str],
    make_lookup: Callable[[list[Any], Type], _T],
    size: int,
) -> Iterator[list[Cells[_T]]]:
    """`make_lookup` turns a column's distinct values into the writer's own form, once for all batches."""
    collection = platform_of(collection).split_hosts(collection)
    lookups: dict[str, _T] = {}
    total = collection.trace.event_count if collection.trace and table.name == "events" else None
    with progress(f"Making the table {table.name}", total) as advance:
        for rows in table.source(collection):
            fields = {**rows.fields, **_common(collection, len(rows))}
            chosen = {name: fields.get(name) or Field.absent(len(rows), Unit.COUNT) for name in columns}
            for name, field in chosen.items():
                if field.lookup is not None and name not in lookups:
                    kind = type_of(name)
                    lookups[name] = make_lookup([_stored(value, kind) for value in field.lookup], kind)
            for start in range(0, len(rows), size):
                part = slice(start, start + size)
                yield [_cells(field, part, lookups.get(name)) for name, field in chosen.items()]
                advance(min(size, len(rows) - start))


def _common(collection: Collection, length: int) -> dict[str, Field]:
    """The origin's columns for a collection with one origin, where they are the same in all rows."""
    if len(collection.origins) > 1:
        return {}
    origin = collection.origins_or_self[0]
    values = {"host": origin.machine.host, "collection": origin.name, "started": origin.started.isoformat()}
    return {name: Field(np.zeros(length, np.int64), lookup=[value]) for name, value in values.items()}


def _cells(field: Field, part: slice, lookup: _T | None) -> Cells[_T]:
    values, known = field.values[part], None if field.known is None else field.known[part]
    if field.lookup is not None:
        values = np.where(values < 0, values + len(field.lookup), values)
    elif field.unit is Unit.NANOSECONDS:
        values = values / 1000
    return Cells(values, known, lookup)


def _stored(value: Any, kind: Type) -> Any:
    """Bytes of a name that are not UTF-8 are spelled out, as in a report."""
    if not isinstance(value, str):
        return value
    if kind is Type.TIMESTAMP:
        return datetime.fromisoformat(value).astimezone(UTC)
    return _NOT_TEXT.sub(lambda found: printable(found.group()), value)
