"""Runs one statement that only reads, on a private database that holds only what the statement can ask for."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from pex.analysis.tables.schema import TABLES, Table, tables_of
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.render.sql.database import fill, new_database

_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
_DESCRIBING = ("table_info", "table_xinfo", "table_list", "function_list")
_EVERY_COLUMN = re.compile(r"\*(?!\s*\))|natural")
_STEPS_BETWEEN_SIGNALS = 100_000
_READ_ONLY = "pex query only reads: give one SELECT. For a database that you can change, use `pex export --to sqlite`."
_NO_QUERY = f"The SQL asks for no rows. {_READ_ONLY}"
_REFUSALS = ("not authorized", "authorization denied", "may not be modified", "readonly", "too many attached")


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    """The names of the result's columns, made unique."""
    rows: Iterator[tuple[Any, ...]]


@contextmanager
def answer(collection: Collection, sql: str) -> Iterator[Answer]:
    """The rows are made as they are read, within the block."""
    tables, text = tables_of(collection), sql.lower()
    words = set(re.findall(r"\w+", text))
    named = [table for table in tables if table.name in words]
    try:
        # With no name, SQLite keeps a database in memory until it outgrows the cache, and then in an unlinked file.
        with closing(new_database("", collection)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            database.text_factory = lambda data: data.decode(errors="surrogateescape")
            _check(database, sql)
            for table in named:
                fill(database, collection, table, _wanted(table, words, text))
            database.execute("PRAGMA query_only = ON")
            database.set_authorizer(_authorize)
            database.set_progress_handler(lambda: 0, _STEPS_BETWEEN_SIGNALS)  # Python sees Ctrl-C only as it runs.
            cursor = database.execute(sql)
            if cursor.description is None:
                raise PexError(_NO_QUERY)
            yield Answer(_distinct([column[0] for column in cursor.description]), cursor)
    except sqlite3.Error as error:
        if str(error) == "interrupted":
            raise KeyboardInterrupt from None
        raise PexError(_explained(error, collection, tables, named)) from None
    except UnicodeError:
        raise PexError("The SQL is not UTF-8 text. Save or type it as that.") from None


def _check(database: sqlite3.Connection, sql: str) -> None:
    """Compiles the statement, so that a mistake does not wait for the tables to be filled."""
    statement = re.sub(r"\A(\s|;|--.*|/\*[\s\S]*?\*/)*+", "", sql)
    if not statement:
        raise PexError(_NO_QUERY)
    if not statement.lower().startswith("explain"):
        database.set_authorizer(_authorize)
        database.execute(f"EXPLAIN {statement}").close()
        database.set_authorizer(None)


def _wanted(table: Table, words: set[str], text: str) -> list[str]:
    """The columns that the SQL names. The text is searched, as an authorizer misses USING and NATURAL JOIN."""
    if _EVERY_COLUMN.search(text):
        return list(table.columns)
    return [name for name in table.columns if name in words] or [table.columns[0]]


def _authorize(action: int, first: str | None, second: str | None, _database: str | None, _view: str | None) -> int:
    if action == sqlite3.SQLITE_FUNCTION:
        is_allowed = second not in ("load_extension", "fts3_tokenizer")
    elif action == sqlite3.SQLITE_PRAGMA:
        is_allowed = (first or "").lower() in _DESCRIBING
    elif action == sqlite3.SQLITE_UPDATE:
        is_allowed = first == "sqlite_master"  # Functions such as json_each need this. No statement may do it.
    else:
        is_allowed = action in _READING
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _distinct(names: list[str]) -> list[str]:
    """A name that repeats gets a number, or JSON would lose its column."""
    found: list[str] = []
    for name in names:
        chosen, number = name, 1
        while chosen in found or (chosen != name and chosen in names):
            number += 1
            chosen = f"{name}_{number}"
        found.append(chosen)
    return found


def _explained(error: sqlite3.Error, collection: Collection, tables: Sequence[Table], named: Sequence[Table]) -> str:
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
