"""Reading and reporting on bytes that may hold anything, for the tests and the fuzzer."""

from contextlib import suppress

from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.errors import PexError
from pex.render.formats.table import FORMATS
from pex.render.page import Page
from pex.zos.record_counts import count_records
from tests.records import forge
from tests.records.examples import plain
from tests.zos import made

RECORDS = [made.NIGHT[n] for n in (0, 2, 4, 5, 7)] + [made.thread("CICS", made.queue("Q", 470, get=(1, 2, 3)))]
DUMPS = [b"".join(RECORDS), b"".join(made.blocked(made.spanned(RECORDS, 500)))]
QUERIES = [
    Query(screen=25),
    Query(screen=25, type="task"),
    Query(screen=25, by=("job",)),
    Query(screen=25, type="callers"),
]


def report_on(collection, query):
    with suppress(PexError):
        assert "".join(FORMATS["table"].render(build_report(collection, query), Page()))


def try_dump(data, file):
    """Whether it was imported. What was imported has to come back from its file."""
    try:
        assert sum(count.size for count in count_records(made.dump(data, salvage=True))) <= len(data)
        collection = made.imported(data, salvage=True)
    except PexError:
        return False
    assert plain(file.round_trip(collection)) == plain(collection)
    report_on(collection, QUERIES[sum(data) % len(QUERIES)])
    return True


def try_collection(records, file):
    """The checksums are put right, so that the damage gets past them."""
    try:
        collection = file.read(forge.sealed(records))
    except PexError:
        return False
    report_on(collection, QUERIES[sum(map(sum, records)) % len(QUERIES)])
    return True
