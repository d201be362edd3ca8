"""Turns SQLite's errors into messages that say how to correct the query."""

import sqlite3
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from pex.analysis.tables.schema import TABLES, Table
from pex.model.collection import Collection

_READ_ONLY = "pex query only reads: give one SELECT. For a database that you can change, use `pex export --to sqlite`."
NO_QUERY = f"The SQL asks for no rows. {_READ_ONLY}"
_REFUSALS = ("not authorized", "authorization denied", "may not be modified", "readonly", "too many attached")


def explained(error: sqlite3.Error, collection: Collection, tables: Sequence[Table], named: Sequence[Table]) -> str:
    """`tables` are the collection's, and `named` those that the query mentions."""
    message = str(error).rstrip(".")
    problem, _, name = message.partition(": ")
    listed = f"Its tables are {', '.join(table.name for table in tables)}."
    if any(words in message for words in _REFUSALS):
        return f"The SQL was refused. {_READ_ONLY}"
    if "one statement at a time" in message:
        return "The SQL has several statements. Give one, and join steps with WITH."
    if problem == "no such table":
        if name.lower() in TABLES:
            return f"{collection.name} is a {collection.type} collection that has no table {name}. {listed}"
        return f"{collection.name} has no table {name}.{_guess(name, (table.name for table in tables))} {listed}"
    if problem == "no such column":
        column = name.rpartition(".")[2].strip('"')
        guess = _guess(column, (each for table in named for each in table.columns))
        elsewhere = [table.name for table in tables if column.lower() in table.columns and table not in named]
        lines = [f"There is no column {name}." + (f" It is in {', '.join(elsewhere)}." if elsewhere else guess)]
        return "\n".join(lines + [f"{table.name} has: {', '.join(table.columns)}." for table in named])
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
        return f"The tables found no room: {message}. Set TMPDIR to a directory that has enough."
    return f"The SQL failed: {message}. The dialect is SQLite's. `pex query COLLECTION` lists the tables and columns."


def _guess(name: str, names: Iterable[str]) -> str:
    choices = list(names)
    partial = [each for each in choices if name.lower() in each.split("_")]
    nearest = list(dict.fromkeys(partial)) or get_close_matches(name.lower(), choices, n=1)
    return f" Did you mean {' or '.join(nearest[:2])}?" if nearest and name.lower() not in choices else ""
