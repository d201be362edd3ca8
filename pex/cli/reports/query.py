"""`pex query`: runs read-only SQL over a collection's tables."""

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

import click

from pex.analysis.jobs.unattributed import INCOMPLETE, collection_warnings
from pex.analysis.tables.columns import type_of
from pex.analysis.tables.schema import tables_of
from pex.cli.options import current_library, library_option
from pex.cli.output import Output, output_options
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.records.reader import read_collection
from pex.render.formats.json_format import describe
from pex.render.formats.plain import PLAIN_FORMATS, Table
from pex.render.formats.table import FORMATS
from pex.render.page import BOLD, paragraph
from pex.render.sql.query import Answer, answer

_ROWS_ALIGNED = 10_000


@click.command("query")
@click.argument("reference", metavar="COLLECTION")
@click.argument("sql", metavar="[SQL]", required=False)
@output_options()
@library_option
def command(reference: str, sql: str | None, output: Output) -> None:
    """Run one SELECT, in SQLite's dialect, over the tables of `pex export --to sqlite`.

    COLLECTION is a file, or a name in the library. Without SQL, its tables and columns are listed.
    With -, the SQL is read from standard input.

    \b
    Examples:
      pex query NIGHTLY
      pex query NIGHTLY 'SELECT procedure, calls FROM procedures ORDER BY calls DESC LIMIT 10'
      pex query all.pex 'SELECT host, sum(cpu_us) FROM jobs GROUP BY host' --format csv
      pex query DISK - < slowest-reads.sql
    """
    if sql is None and reference.lower().lstrip().startswith(("select ", "with ")):
        raise PexError("Name the collection before the SQL: pex query COLLECTION SQL")
    path = current_library().find_collection(reference)
    output.check(path)
    collection = read_collection(path)
    if sql is None:
        _list_tables(collection, output)
        return
    sql = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape") if sql == "-" else sql
    with answer(collection, sql) as found:
        if FORMATS[output.format].for_people:
            output.write(_for_people(found, _warnings(collection), output))
        else:
            about = {"collection": describe(collection)}
            output.write_table(Table(found.columns, found.rows, _warnings(collection), about))


def _warnings(collection: Collection) -> list[str]:
    """The warnings for an SQL result, which has no heading to say that data is missing."""
    incomplete = [] if collection.complete else [INCOMPLETE]
    what = "Events or samples" if collection.trace or collection.profile else "Calls"
    lost = [f"{what} lost: {collection.lost:,}."] if collection.lost else []
    return [*collection_warnings(collection), *incomplete, *lost]


def _for_people(found: Answer, warnings: list[str], output: Output) -> Iterator[str]:
    """Aligning rows means holding them, so a long answer comes as several tables."""
    render, page = PLAIN_FORMATS[output.format], output.page
    rows = ([*map(_rounded, row)] for row in found.rows)
    first = list(islice(rows, _ROWS_ALIGNED))
    yield from render(Table(found.columns, first, warnings, notes=[] if first else ["No rows."]), page)
    while batch := list(islice(rows, _ROWS_ALIGNED)):
        yield "\n"
        yield from render(Table(found.columns, batch), page)


def _rounded(value: Any) -> Any:
    """Drops the floating-point noise at the end of sums of microseconds."""
    if not isinstance(value, float):
        return value
    return round(value, 3) if abs(value) >= 1 else float(f"{value:.4g}")


def _list_tables(collection: Collection, output: Output) -> None:
    tables, page = tables_of(collection), output.page
    if output.format != "table":
        rows = [(table.name, name, type_of(name).value) for table in tables for name in table.columns]
        output.write_table(Table(("table", "column", "type"), rows, about={"collection": describe(collection)}))
        return
    for_each = (
        [
            *paragraph(f"{table.name}: a row is {table.row}", page, BOLD),
            *paragraph(f"  {', '.join(table.columns)}", page),
        ]
        for table in tables
    )
    output.write(f"{line}\n" for lines in for_each for line in lines)
