"""Files of older and newer releases open."""

import dataclasses
from pathlib import Path

import pytest

from pex.model.errors import PexError
from pex.model.metrics import PROCEDURE_METRICS, Metric, Unit
from pex.records.reader import read_collection, read_summary
from pex.records.schema import subtypes
from tests.records import forge
from tests.records.examples import plain, small


@pytest.fixture(scope="module")
def data(file):
    return file.bytes_of(small())


def test_the_stored_file_of_version_1_0():
    """Never rewrite that file: if this fails, the change would also break users' collections."""
    assert plain(read_collection(Path(__file__).with_name("version_1_0.pex"))) == plain(small())


def test_unknown_subtypes_are_skipped(file, data):
    records = []
    for record in forge.split(data):
        records += [record, forge.rebuilt(record, [[b"new"] * 5], 900)]
    assert plain(file.read(forge.sealed(records))) == plain(small())


def test_other_products_records_are_skipped(file, data):
    ours = forge.split(data)
    strangers = [
        forge.stranger(2),
        forge.stranger(215, "ELSE".encode("cp037") + ours[0][22:]),
        forge.stranger(30, bytes(90), segment=1) + ours[1][:2] + b"\2\0" + ours[1][4:],
        forge.rebuilt(ours[0], [[b"no checksum"]], 901),
    ]
    between = b"".join(strangers)
    assert plain(file.read(between + between.join(ours) + forge.stranger(3))) == plain(small())


def test_longer_entries_and_more_sections_are_skipped(file, data):
    def grown(record):
        longer = [[entry + b"\xff\xfe\xfd" for entry in section] for section in forge.sections(record)]
        return forge.rebuilt(record, [*longer, [b"a new section"] * 2])

    assert plain(file.read(forge.sealed(map(grown, forge.split(data))))) == plain(small())


@pytest.mark.parametrize("length", [17, 20])
def test_an_optional_field_that_a_short_entry_lacks_or_cuts_is_none(file, data, length):
    found = file.read(forge.edited(data, forge.SYMBOLS, lambda old: [[entry[:length] for entry in old[0]]]))
    assert found.symbols == [dataclasses.replace(symbol, line=None) for symbol in small().symbols]


def test_an_entry_without_a_required_field_is_refused(file, data):
    with pytest.raises(PexError, match="entries of 12 bytes, and needs 13"):
        file.read(forge.edited(data, forge.SYMBOLS, lambda old: [[entry[:12] for entry in old[0]]]))


def test_missing_sections_are_empty(file, data):
    found = file.read(forge.edited(data, forge.THREADS, lambda old: old[:1]))
    assert found.threads == [dataclasses.replace(thread, usage={}) for thread in small().threads]


def test_an_unknown_metric_is_dropped_and_the_others_stay(file, data):
    expected = small()
    del expected.tree.metrics["cpu"], expected.procedures.metrics["cpu"]
    found = file.read(forge.sealed(forge.split(data.replace(b"inline.cpu", b"inline.gpu"))))
    assert plain(found) == plain(expected)


def test_a_later_release_may_put_a_new_metric_first(file, data, monkeypatch):
    monkeypatch.setitem(subtypes.TREE.metrics, "inline", (Metric("gpu", Unit.COUNT, "GPU"), *PROCEDURE_METRICS))
    assert plain(file.read(data)) == plain(small())


def test_a_newer_minor_version_opens(file, data):
    assert plain(file.read(forge.patched(data, forge.START, 0, 0, 2, (7).to_bytes(2)))) == plain(small())


@pytest.mark.parametrize("read", [read_collection, read_summary])
def test_a_newer_major_version_says_to_upgrade(file, data, read):
    file.path.write_bytes(forge.patched(data, forge.START, 0, 0, 0, b"\0\2\0\3"))
    with pytest.raises(PexError, match=r"format version 2\.3.*Upgrade"):
        read(file.path)
