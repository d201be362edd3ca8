"""A report's rows as CSV, with no cell that a spreadsheet would run."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from pex.analysis.listing import Report
from pex.render.page import Page
from pex.render.text import printable


def render(report: Report, page: Page) -> Iterator[str]:
    fields = report.data.fields
    yield _written([list(fields)])
    for columns in chain.from_iterable(rows.columns() for rows in report.batches()):
        pairs = zip(fields.values(), columns, strict=True)
        yield _written(
            zip(*(cells if field.lookup is None else map(_cell, cells) for field, cells in pairs), strict=True)
        )


def _written(rows: Iterable[Sequence[Any]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


@lru_cache(maxsize=1 << 16, typed=True)
def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
