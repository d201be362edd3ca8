"""`pex list`: the definitions, sessions and collections that there are."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import click

from pex.cli.options import current_library, library_option, say, table_or_json_option
from pex.library import Library
from pex.model.errors import PexError
from pex.render.text import aligned, printable
from pex.render.units import duration, size

Row = dict[str, Any]

_WIDEST_CELL = 60


def _definitions(library: Library) -> list[Row]:
    from pex.definition.lookup import definition_files, resolves_to
    from pex.definition.toml import read_definition

    files, rows = definition_files(library), list[Row]()
    for file in files:
        try:
            definition = read_definition(file.path)
        except PexError:
            definition = None
        # A file is listed under the name that finds it. It is hidden if that name finds another file first.
        name = definition.name if definition and resolves_to(definition.name, file, files) else file.name
        rows.append(
            {
                "name": name,
                "type": definition and definition.type,
                "text": definition and definition.text,
                "place": file.location,
                "hidden": not resolves_to(name, file, files),
                "path": str(file.path),
            }
        )
    rows.sort(key=lambda row: row["name"])
    for path in (row["path"] for row in rows if not row["type"]):
        say(f"{path} is not valid. `pex check` says why.")
    return rows


def _sessions(library: Library) -> list[Row]:
    from pex.session.listing import list_sessions

    columns = ("name", "state", "definition", "jobs", "age_s", "size_bytes")
    return [{column: getattr(session, column) for column in columns} for session in list_sessions(library)]


def _collections(library: Library) -> list[Row]:
    from pex.records.reader import read_summary

    rows = []
    for path in reversed(library.stored_collections()):
        try:
            summary = read_summary(path)
        except (PexError, OSError) as error:
            say(str(error))
            summary = None
        rows.append(
            {
                "name": path.stem,
                "type": summary and summary.type,
                "definition": summary and summary.definition,
                "started": summary and summary.started.isoformat(),
                "elapsed_us": summary and summary.elapsed_ns // 1000,
                "command": summary and summary.command,
                "size_bytes": path.stat().st_size,
                "path": str(path),
            }
        )
    return rows


@dataclass(frozen=True)
class _Listing:
    rows: Callable[[Library], list[Row]]
    cells: Callable[[Row], Row]
    """A row as the table shows it."""
    when_empty: str


_LISTINGS = {
    "definitions": _Listing(
        _definitions,
        lambda row: {
            "definition": row["name"],
            "type": row["type"] or "not valid",
            "from": row["place"] + " (hidden)" * row["hidden"],
            "text": row["text"],
        },
        "No definitions. Add one: pex define NAME",
    ),
    "sessions": _Listing(
        _sessions,
        lambda row: {
            "session": row["name"],
            "state": row["state"],
            "definition": row["definition"],
            "jobs": row["jobs"],
            "age": duration(row["age_s"] * 1e6),
            "size": size(row["size_bytes"]),
        },
        "No sessions. Start one: pex start NAME CALLTREE -- COMMAND",
    ),
    "collections": _Listing(
        _collections,
        lambda row: {
            "collection": row["name"],
            "type": row["type"] or "damaged",
            "definition": row["definition"],
            "started": row["started"] and f"{datetime.fromisoformat(row['started']).astimezone():%Y-%m-%d %H:%M}",
            "elapsed": row["type"] and duration(row["elapsed_us"]),
            "size": size(row["size_bytes"]),
            "command": row["command"],
        },
        "No collections. Make one: pex run CALLTREE -- COMMAND",
    ),
}


@click.command("list")
@click.argument("kind", required=False, type=click.Choice(list(_LISTINGS), case_sensitive=False))
@table_or_json_option
@library_option
def command(kind: str | None, format_: str) -> None:
    """List definitions, sessions and collections.

    With no argument, all three. The newest collection comes first.

    \b
    Example:
      pex list
      pex list collections --format json
    """
    found = {name: _LISTINGS[name].rows(current_library()) for name in ([kind] if kind else _LISTINGS)}
    if format_ == "json":
        click.echo(json.dumps(found, indent=2))
        return
    if tables := [_table(list(map(_LISTINGS[name].cells, rows))) for name, rows in found.items() if rows]:
        click.echo("\n\n".join(tables))
    for name, rows in found.items():
        if not rows:
            say(_LISTINGS[name].when_empty)


def _table(rows: list[Row]) -> str:
    headings = list(rows[0])
    # The first column is a name that the user will type, so it is never cut.
    cells = [[_cell(value, whole=index == 0) for index, value in enumerate(row.values())] for row in rows]
    numbers = [heading in ("jobs", "age", "elapsed", "size") for heading in headings]
    top, *lines = aligned([headings, *cells], numbers, title_margin=2)
    return "\n".join("  ".join(line).rstrip() for line in (top, ["-" * len(title) for title in top], *lines))


def _cell(value: object, *, whole: bool) -> str:
    text = "" if value is None else printable(str(value))
    return text if whole or len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."
