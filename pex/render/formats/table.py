"""The table of output formats."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pex.analysis.listing.listing import Report
from pex.render.escapes import csv_cell, csv_lines
from pex.render.formats.json_format import as_json
from pex.render.page import Page
from pex.render.terminal.table import as_markdown, as_table


class Format(NamedTuple):
    render: Callable[[Report, Page], Iterator[str]]
    for_people: bool
    """Whether the format gets one screen of folded rows. A format for programs gets all rows."""
    carries_warnings: bool = True


def _as_csv(report: Report, page: Page) -> Iterator[str]:
    fields = report.data.fields
    yield csv_lines([list(fields)])
    for columns in (columns for rows in report.batches() for columns in rows.columns()):
        pairs = zip(fields.values(), columns, strict=True)
        guarded = (cells if field.lookup is None else map(csv_cell, cells) for field, cells in pairs)
        yield csv_lines(zip(*guarded, strict=True))


FORMATS = {
    "table": Format(as_table, for_people=True),
    "csv": Format(_as_csv, for_people=False, carries_warnings=False),
    "json": Format(as_json, for_people=False),
    "markdown": Format(as_markdown, for_people=True),
}
