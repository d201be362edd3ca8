"""Tables that are not reports on a collection, such as SQL results, in the same four formats."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from pex.render.formats.escapes import csv_cell, csv_lines, json_text, markdown_text
from pex.render.page import BOLD, DIM, YELLOW, Page, paragraph
from pex.render.text import cells, printable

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
    above = [line for n, text in enumerate(table.heading) for line in paragraph(text, page, "" if n else BOLD)]
    above += [line for warning in table.warnings for line in paragraph(f"! {warning}", page, YELLOW)]
    styles = dict(enumerate([BOLD, *table.styles]))
    rows = enumerate(_padded(table, printable)[0])
    grid = [page.paint("  ".join(row).rstrip(), styles.get(number, "")) for number, row in rows]
    below = [line for note in table.notes for line in paragraph(note, page, DIM)]
    yield "\n\n".join("\n".join(lines) for lines in (above, grid, below) if lines) + "\n"


def _as_markdown(table: Table, page: Page) -> Iterator[str]:
    rows, is_figure = _padded(table, markdown_text)
    lines = [f"| {' | '.join(row)} |" for row in rows]
    if lines:
        lines.insert(1, f"|{'|'.join('--:' if each else ':--' for each in is_figure)}|")
    blocks = [
        *(f"### {markdown_text(title)}" for title in table.heading[:1]),
        "\n".join(f"- {markdown_text(fact)}" for fact in table.heading[1:]),
        *(f"> **Warning:** {markdown_text(warning)}" for warning in table.warnings),
        "\n".join(lines),
        *map(markdown_text, table.notes),
    ]
    yield "\n\n".join(filter(None, blocks)) + "\n"


def _padded(table: Table, escape: Callable[[str], str]) -> tuple[list[tuple[str, ...]], list[bool]]:
    """The titles and the rows as text, and which columns hold figures."""
    rows, columns, is_figure = list(table.rows), [], []
    for index, name in enumerate(table.columns):
        values = [row[index] for row in rows]
        is_figure.append(name in table.figures or not any(isinstance(value, str | bytes) for value in values))
        texts = [escape(name), *("-" if value is None else escape(str(_simple(value))) for value in values)]
        width = max(map(cells, texts))
        pad = str.rjust if is_figure[-1] else str.ljust
        columns.append([pad(text, width + len(text) - cells(text)) for text in texts])
    return list(zip(*columns, strict=True)), is_figure


def _as_csv(table: Table, page: Page) -> Iterator[str]:
    yield csv_lines([list(map(csv_cell, table.columns))])
    for rows in _batches(table):
        yield csv_lines([csv_cell(value) if isinstance(value, str | bool) else value for value in row] for row in rows)


def _as_json(table: Table, page: Page) -> Iterator[str]:
    head = {**table.about, "warnings": table.warnings}
    yield "{" + "".join(f"{json_text(key)}: {json_text(value)},\n" for key, value in head.items()) + '"rows": ['
    separator = "\n"
    for rows in _batches(table):
        yield separator + ",\n".join(json_text(dict(zip(table.columns, row, strict=True))) for row in rows)
        separator = ",\n"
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
