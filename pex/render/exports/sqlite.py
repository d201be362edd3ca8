"""An SQLite database with all of a collection's tables."""

import shutil
import sqlite3
from contextlib import closing
from tempfile import NamedTemporaryFile

from pex.analysis.tables.schema import tables_of
from pex.model.errors import PexError
from pex.render.exports.request import Request
from pex.render.sql.database import fill, new_database


def write(request: Request) -> None:
    """SQLite cannot write to a stream, so the database is made aside, on the disk that is to have room for it."""
    collection, output = request.collection, request.output
    folder = output.resolve().parent if output.is_file() or not output.exists() else None
    tables = tables_of(collection)
    with NamedTemporaryFile(prefix=".pex-", suffix=".part", dir=folder) as scratch:
        try:
            with closing(new_database(scratch.name, collection)) as database:
                for table in tables:
                    fill(database, collection, table, table.columns)
        except sqlite3.Error as error:
            raise PexError(f"Cannot write {output}: {error}.") from error
        with request.open() as stream:
            shutil.copyfileobj(scratch, stream)
    request.notes.append(f"Its tables are {', '.join(table.name for table in tables)}.")
