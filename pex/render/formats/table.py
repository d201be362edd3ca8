"""The table of output formats."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module

from pex.analysis.listing.listing import Report
from pex.render.page import Page


@dataclass(frozen=True)
class Format:
    module: str
    """The module with the function `render`, which is imported only when the format is used."""
    for_people: bool
    """Whether the format gets one screen of folded rows. A format for programs gets all rows."""
    carries_warnings: bool = True

    def render(self, report: Report, page: Page) -> Iterator[str]:
        pieces: Iterator[str] = import_module(self.module).render(report, page)
        return pieces


FORMATS = {
    "table": Format("pex.render.terminal.table", for_people=True),
    "csv": Format("pex.render.formats.csv_format", for_people=False, carries_warnings=False),
    "json": Format("pex.render.formats.json_format", for_people=False),
    "markdown": Format("pex.render.formats.markdown_format", for_people=True),
}
