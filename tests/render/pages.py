"""Reports as text, and a collection that has a little of everything to show."""

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.render.formats.table import FORMATS
from pex.render.page import Page
from tests.analysis.build import call, collection

SCREEN = 25


def written(made, form="table", width=120, *, for_print=False, **query):
    """A format for people gets one screen of rows."""
    report = build_report(made, Query(screen=SCREEN if FORMATS[form].for_people else None, **query))
    return "".join(FORMATS[form].render(report, Page(width, for_print=for_print)))


def payroll(**more):
    save = call("Store.save", calls=3, cpu=50, wait=150, write_bytes=2_500_000, async_io=40)
    return collection(call("main", call("pay.tax:rate", calls=12_000, cpu=700), save, cpu=100), **more)
