"""A report's rows as CSV, with no cell that a spreadsheet would run."""

import csv
import io
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from pex.analysis.listing import Report
from pex.render.page import Page
from pex.render.text import printable


def render(report: Report, page: Page) -> Iterator[str]:
    rows = report.data
    has_text = [field.lookup is not None for field in rows.fields.values()]
    remaining = (
        [_cell(value) if text else value for value, text in zip(row, has_text, strict=True)]
        for part in report.batches()
        for row in part.tuples()
    )
    batch: list[list[Any]] = [list(rows.fields)]
    while batch:
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(batch)
        yield buffer.getvalue()
        batch = list(islice(remaining, 1000))


@lru_cache(maxsize=1 << 16, typed=True)
def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
