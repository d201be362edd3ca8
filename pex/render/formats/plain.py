"""Tables that are not reports on a collection, such as SQL results, in the same four formats."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from typing import Any

from pex.render.escapes import csv_cell, csv_lines, json_text, markdown_text
from pex.render.page import BOLD, Page
from pex.render.styles import Markdown, Terminal, piped, rule
from pex.render.text import aligned, printable

_BATCH = 4096


@dataclass
class Table:
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]
    """Text, numbers, booleans, bytes and None. CSV and JSON are written as the rows come."""
    warnings: Sequence[str] = ()
    about: Mapping[str, Any] = field(default_factory=dict)
    """JSON's keys before `warnings` and `rows`."""
    heading: Sequence[str] = ()
    """For people: a title, and further lines above the rows."""
    notes: Sequence[str] = ()
    """For people: lines below the rows."""
    figures: Collection[str] = ()
    """Columns of text that are aligned as numbers are."""
    styles: Sequence[str] = ()
    """For a terminal: each row's colour."""


def _as_table(table: Table, page: Page) -> Iterator[str]:
    style, colours = Terminal(page), chain([BOLD], table.styles, repeat(""))
    return _framed(table, style, list(map(page.paint, map(style.row, _aligned(table, printable)[0]), colours)))


def _as_markdown(table: Table, page: Page) -> Iterator[str]:
    rows, numbers = _aligned(table, markdown_text)
    lines = list(map(piped, rows))
    return _framed(table, Markdown(page), lines and [lines[0], rule(numbers), *lines[1:]])


def _framed(table: Table, style: Terminal, grid: list[str]) -> Iterator[str]:
    parts = (style.head(table.heading, table.warnings), grid, style.notes(table.notes)[1:])
    yield "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def _aligned(table: Table, escape: Callable[[str], str]) -> tuple[Iterator[list[str]], list[bool]]:
    """The titles and the rows as text, and which columns hold figures."""
    rows = list(table.rows)
    numbers = [
        name in table.figures or not any(isinstance(row[index], str | bytes) for row in rows)
        for index, name in enumerate(table.columns)
    ]
    texts = (["-" if value is None else escape(str(_simple(value))) for value in row] for row in (table.columns, *rows))
    return aligned(texts, numbers), numbers


def _as_csv(table: Table, page: Page) -> Iterator[str]:
    yield csv_lines([list(map(csv_cell, table.columns))])
    for rows in _batches(table):
        yield csv_lines([csv_cell(value) if isinstance(value, str | bool) else value for value in row] for row in rows)


def _as_json(table: Table, page: Page) -> Iterator[str]:
    rows = ([json_text(dict(zip(table.columns, row, strict=True))) for row in rows] for rows in _batches(table))
    return json_document({**table.about, "warnings": table.warnings}, rows)


def json_document(head: Mapping[str, Any], batches: Iterable[list[str]]) -> Iterator[str]:
    """Each key of the head has a line, and so has each row."""
    yield "{" + "".join(f"{json_text(key)}: {json_text(value)},\n" for key, value in head.items()) + '"rows": ['
    yield from (("," if number else "") + "\n" + ",\n".join(rows) for number, rows in enumerate(batches))
    yield "\n]}\n"


def _batches(table: Table) -> Iterator[list[list[Any]]]:
    rows = iter(table.rows)
    while batch := [list(map(_simple, row)) for row in islice(rows, _BATCH)]:
        yield batch


def _simple(value: Any) -> Any:
    """What JSON has no form for becomes text."""
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


PLAIN_FORMATS = {"table": _as_table, "csv": _as_csv, "json": _as_json, "markdown": _as_markdown}
