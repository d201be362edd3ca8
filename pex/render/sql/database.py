"""Makes and fills the tables in an SQLite database."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.analysis.tables.columns import Type, type_of
from pex.analysis.tables.schema import Table, tables_of
from pex.model.collection import Collection
from pex.render.table_batches import Cells, table_batches

_BATCH = 8192
_MOST_VALUES = 999
"""The number of parameters that every release of SQLite allows in a statement."""


def new_database(path: str, collection: Collection) -> sqlite3.Connection:
    """Creates the empty tables. The database has no journal, as an unfinished one is thrown away."""
    database = sqlite3.connect(path)
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
    for table in tables_of(collection):
        columns = ",\n".join(f"  {name} {_declared(name)}" for name in table.columns)
        database.execute(f"CREATE TABLE {table.name} ( -- A row is {table.row}.\n{columns}\n)")
    return database


def fill(database: sqlite3.Connection, collection: Collection, table: Table, columns: Sequence[str]) -> None:
    """Inserts the table's rows. Columns that are not named stay NULL."""
    with database:
        for batch in table_batches(collection, table, columns, _objects, _BATCH):
            # Binding a None is slow, and most columns of most events have nothing else.
            named = zip(columns, map(_decoded, batch), strict=True)
            filled = {name: cells for name, cells in named if name == columns[0] or _has_any(cells)}
            _insert(database, table, list(filled), np.column_stack(list(filled.values())))


def _insert(database: sqlite3.Connection, table: Table, columns: list[str], rows: NDArray[np.object_]) -> None:
    """A statement costs more than its values do, so each takes as many rows as it may."""
    most, row = _MOST_VALUES // len(columns), f"({', '.join('?' * len(columns))})"
    whole = len(rows) - len(rows) % most
    for part, count in ((rows[:whole], most), (rows[whole:], 1)):
        statement = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES {', '.join([row] * count)}"
        database.executemany(statement, part.reshape(-1, count * len(columns)).tolist())


def _declared(column: str) -> str:
    """The column's declared type. SQLite keeps timestamps as text."""
    if column == "id":
        return "INTEGER PRIMARY KEY"
    kind = type_of(column)
    return "TEXT" if kind is Type.TIMESTAMP else kind.value


def _objects(values: list[Any], kind: Type) -> NDArray[np.object_]:
    texts = (each.isoformat(" ", "microseconds") if isinstance(each, datetime) else each for each in values)
    return np.fromiter(texts, object, len(values))


def _decoded(cells: Cells[NDArray[np.object_]]) -> NDArray[np.object_]:
    values = cells.values.astype(object) if cells.lookup is None else cells.lookup[cells.values]
    if cells.known is not None:
        values[~cells.known] = None
    return values


def _has_any(cells: NDArray[np.object_]) -> bool:
    return bool(cells.tolist().count(None) < len(cells))
