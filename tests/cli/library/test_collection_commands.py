"""`pex list collections` and `pex remove collection`, as a user runs them."""

import json
import os
from datetime import UTC, datetime

import pytest

from pex.library import Library
from pex.model.collection import Collection, Machine
from pex.records.writer import write_collection

MACHINE = Machine("host", "6.8", "x86_64", "CPU", 2, 2**30)
STARTED = datetime(2026, 3, 4, 5, 6, tzinfo=UTC)


@pytest.fixture
def library(pex):
    library = Library(pex.library)
    library.create()
    for age, name in enumerate(["NIGHTLY", "1E5"]):
        collection = Collection(name, "*STATS", "CALLTREE", "", "./pay \x1b[2J", MACHINE, "0.1", STARTED, 2_500_000_000)
        write_collection(collection, library.collection_path(name), replace=False)
        os.utime(library.collection_path(name), (0, 1000 - age))
    return library


def test_the_newest_comes_first_and_a_damaged_one_is_marked(pex, library):
    library.collection_path("JUNK").write_text("no collection")
    result = pex("list", "collections", env={"TZ": "UTC"})
    junk, nightly, oldest = (line.split() for line in result.stdout.splitlines()[2:])
    assert junk == ["JUNK", "damaged", "13", "B"]
    assert nightly[:7] == ["NIGHTLY", "*STATS", "CALLTREE", "2026-03-04", "05:06", "2.50", "s"]
    assert nightly[-2:] == ["./pay", "\\x1b[2J"]
    assert oldest[0] == "1E5"
    assert "JUNK.pex" in result.stderr


def test_as_json(pex, library):
    library.collection_path("GONE").symlink_to("nowhere")
    row = json.loads(pex("list", "collections", "--format", "json").stdout)["collections"][0]
    assert (row["name"], row["elapsed_us"], row["started"]) == ("NIGHTLY", 2_500_000, STARTED.isoformat())


def test_listing_nothing_creates_nothing(pex):
    result = pex("list", "collections")
    assert (result.stdout, pex.library.exists()) == ("", False)
    assert "pex run" in result.stderr


def test_remove_touches_only_the_library(pex, library):
    outside = pex.cwd / "mine.pex"
    outside.write_bytes(library.collection_path("NIGHTLY").read_bytes())
    pex("remove", "collection", "mine.pex", status=2)
    pex("remove", "collection", outside, status=2)
    assert "Did you mean NIGHTLY?" in pex("remove", "collection", "nitely", status=2).stderr
    pex("remove", "collection", "nightly")
    assert [path.stem for path in library.stored_collections()] == ["1E5"]
    assert outside.exists()
