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


def new_database(path: str, collection: Collection) -> sqlite3.Connection:
    """With empty tables. It has no journal: a database that was not finished is thrown away."""
    database = sqlite3.connect(path)
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
    for table in tables_of(collection):
        columns = ",\n".join(f"  {name} {_declared(name)}" for name in table.columns)
        database.execute(f"CREATE TABLE {table.name} ( -- A row is {table.row}.\n{columns}\n)")
    return database


def fill(database: sqlite3.Connection, collection: Collection, table: Table, columns: Sequence[str]) -> None:
    """Other columns stay NULL."""
    with database:
        for batch in table_batches(collection, table, columns, _objects, _BATCH):
            # Binding a None is slow, and most columns of most events have nothing else.
            named = zip(columns, map(_listed, batch), strict=True)
            filled = {name: cells for name, cells in named if name == columns[0] or cells.count(None) < len(cells)}
            statement = f"INSERT INTO {table.name} ({', '.join(filled)}) VALUES ({', '.join('?' * len(filled))})"
            database.executemany(statement, zip(*filled.values(), strict=True))


def _declared(column: str) -> str:
    """SQLite keeps times as text."""
    if column == "id":
        return "INTEGER PRIMARY KEY"
    kind = type_of(column)
    return "TEXT" if kind is Type.TIMESTAMP else kind.value


def _objects(values: list[Any], kind: Type) -> NDArray[np.object_]:
    texts = (each.isoformat(" ", "microseconds") if isinstance(each, datetime) else each for each in values)
    return np.fromiter(texts, object, len(values))


def _listed(cells: Cells[NDArray[np.object_]]) -> list[Any]:
    values = cells.values if cells.lookup is None else cells.lookup[cells.values]
    if cells.known is not None and not cells.known.all():
        values = values.astype(object)
        values[~cells.known] = None
    listed: list[Any] = values.tolist()
    return listed
