"""Whatever a dump or a collection holds, reading it and reporting on it gives a result or a `PexError`."""

import random
from contextlib import suppress

import pytest

from pex.analysis.query import Query
from pex.analysis.reports import build_report
from pex.model.errors import PexError
from pex.records.zos.census import take_census
from pex.render.formats import FORMATS
from pex.render.page import Page
from tests.records import forge
from tests.records.examples import File, plain, small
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
        assert sum(count.size for count in take_census(made.dump(data, salvage=True))) <= len(data)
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


def mutated(data, dice, start=0):
    """Most edits hit bytes that are not zero, since those are the ones in use."""
    spoilt, used = bytearray(data), [at for at in range(start, len(data)) if data[at]] or [len(data) - 1]
    for _ in range(dice.randint(1, 4)):
        at = max(start, dice.choice(used) - dice.randrange(3))
        spoilt[at : at + 1] = bytes([dice.choice([0, 1, 0x7F, 0xFF, dice.randrange(256)])])
    return bytes(spoilt)


@pytest.mark.parametrize("framing", range(len(DUMPS)))
def test_dumps(tmp_path, framing):
    dice, file = random.Random(framing), File(tmp_path)
    cuts = [dice.choice([None, dice.randrange(len(DUMPS[framing]))]) for _ in range(50)]
    assert {try_dump(mutated(DUMPS[framing], dice)[:cut], file) for cut in cuts} == {True, False}


@pytest.mark.parametrize("collection", [small(), made.imported(*RECORDS)], ids=["collected", "imported"])
def test_collections(tmp_path, collection):
    dice, file, outcomes = random.Random(1), File(tmp_path), set()
    whole = forge.split(file.bytes_of(collection))
    for _ in range(150):
        records, place = list(whole), dice.randrange(len(whole))
        records[place] = mutated(records[place], dice, start=28)
        outcomes.add(try_collection(records, file))
    assert outcomes == {True, False}
