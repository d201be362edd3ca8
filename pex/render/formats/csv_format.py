"""A report's rows as CSV, with no cell that a spreadsheet would run."""

from collections.abc import Iterator
from itertools import chain

from pex.analysis.listing.listing import Report
from pex.render.formats.escapes import csv_cell, csv_lines
from pex.render.page import Page


def render(report: Report, page: Page) -> Iterator[str]:
    fields = report.data.fields
    yield csv_lines([list(fields)])
    for columns in chain.from_iterable(rows.columns() for rows in report.batches()):
        pairs = zip(fields.values(), columns, strict=True)
        yield csv_lines(
            zip(*(cells if field.lookup is None else map(csv_cell, cells) for field, cells in pairs), strict=True)
        )
