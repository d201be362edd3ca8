"""The one-screen report that ends `pex run`."""

import shlex

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.collection import Collection
from pex.render.page import Page
from pex.render.terminal import table

_ROWS = 20


def short_report(collection: Collection, width: int, colour: bool, reference: str | None = None) -> str:
    """`reference` is what names the collection to `pex report`, if that is not its name."""
    page = Page(width, colour, f"pex report {shlex.quote(reference or collection.name)}")
    return "".join(table.render(build_report(collection, Query(screen=_ROWS)), page))
