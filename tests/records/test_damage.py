"""A cut or damaged file gives its valid part with a warning, or one clear error: never wrong figures."""

import gzip
import random
from pathlib import Path

import pytest

from pex.model.errors import PexError
from pex.records.reader import read_collection, read_summary
from tests.records import forge
from tests.records.examples import assert_start_of, large, plain, small


@pytest.fixture(scope="module")
def data(file):
    return file.bytes_of(small())


def assert_valid_part(found, original):
    assert not found.intact
    assert "totals too low" in found.warnings.pop()
    assert found.warnings == original.warnings
    found.intact = True
    assert_start_of(plain(found), plain(original))


def check_spoilt_at(file, spoilt, offset, data):
    if offset < forge.described_at(data):
        with pytest.raises(PexError, match=r"Copy it again|is empty|is text"):
            file.read(spoilt)
    else:
        assert_valid_part(file.read(spoilt), small())


def test_cut_at_every_offset(file, data):
    for offset in range(len(data)):
        check_spoilt_at(file, data[:offset], offset, data)


def test_a_flipped_bit_in_every_byte(file, data):
    bits = random.Random(1)
    for offset in range(len(data)):
        spoilt = bytearray(data)
        spoilt[offset] ^= 1 << bits.randrange(8)
        check_spoilt_at(file, spoilt, offset, data)


def test_a_wrong_length_in_every_record(file, data):
    offset = 0
    for record in forge.split(data):
        for length in (0, 3, 4, 31, len(record) - 1, len(record) + 1, len(data) - offset + 1, 0xFFFF):
            check_spoilt_at(file, data[:offset] + length.to_bytes(2) + data[offset + 2 :], offset, data)
        offset += len(record)


def test_a_cut_tree_keeps_all_its_whole_records(file):
    data = file.bytes_of(large(20_000))
    cut = len(data) // 2
    found = file.read(data[:cut])
    whole = [record for record in forge.split(data[:cut])[:-1] if forge.subtype(record) == forge.TREE]
    assert len(found.tree) == sum(len(forge.sections(record)[0]) for record in whole) > 5000
    assert "cut short" in found.warnings[-1]
    assert_valid_part(found, large(20_000))


@pytest.mark.parametrize("accident", ["lost", "repeated", "swapped", "from another file"])
def test_whole_records_out_of_place(file, accident):
    records = forge.split(file.bytes_of(large(5000)))
    other = forge.split(file.bytes_of(large(5001)))
    this, following = records[-4:-2]
    records[-4:-2] = {
        "lost": [following],
        "repeated": [this, this, following],
        "swapped": [following, this],
        "from another file": [other[-4], following],
    }[accident]
    found = file.read(b"".join(records))
    assert 0 < len(found.tree) < 5000
    assert "checksum" in found.warnings[-1]
    assert_valid_part(found, large(5000))


@pytest.mark.parametrize("extra", ["padding", "second collection"])
def test_more_after_the_end_is_mentioned(file, data, extra):
    found = file.read(data + (bytes(512) if extra == "padding" else data))
    assert "after the end" in found.warnings.pop()
    assert plain(found) == plain(small())


DUMP = forge.stranger(2) + forge.stranger(30, bytes(200), 1) + forge.stranger(30, bytes(9), 2) + forge.stranger(3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(b"", "is empty", id="empty"),
        pytest.param('type = "*STATS"\ntext = "зарплата"\n'.encode(), "is text", id="text"),
        pytest.param(DUMP, "z/OS", id="dump"),
        pytest.param((len(DUMP) + 4).to_bytes(2) + bytes(2) + DUMP, "z/OS", id="blocked dump"),
        pytest.param(forge.stranger(2)[4:] * 9, "z/OS", id="dump with no RDWs"),
        pytest.param(gzip.compress(DUMP, mtime=0), "unpack", id="compressed"),
        pytest.param(b"\0\1", "too short", id="two bytes"),
    ],
)
@pytest.mark.parametrize("read", [read_collection, read_summary])
def test_not_a_collection(tmp_path, read, content, cause):
    path = tmp_path / "other"
    path.write_bytes(content)
    with pytest.raises(PexError, match=rf"other .*{cause}.*\. (Give a file|Copy it again)"):
        read(path)


def test_an_endless_file_is_refused_at_once():
    with pytest.raises(PexError, match="not a collection"):
        read_collection(Path("/dev/zero"))


def test_what_cannot_be_opened(tmp_path):
    with pytest.raises(PexError, match="No such file"):
        read_collection(tmp_path / "missing.pex")
    with pytest.raises(PexError, match="Is a directory"):
        read_collection(tmp_path)
