"""The file is real SMF, as an independent reader sees it, and is what the format's page says."""

import runpy
from datetime import UTC, datetime
from pathlib import Path

from adapya.base.defs import Abuf
from adapya.base.recordio import readrec
from adapya.base.smfrecordz import Smf

from tests.records import forge
from tests.records.examples import bare, large, small


def first_entry(data, subtype):
    return next(forge.sections(record)[0][0] for record in forge.split(data) if forge.subtype(record) == subtype)


def test_adapya_walks_the_file_and_decodes_every_header(file):
    collection = large(5000)
    collection.command = "x" * 100_000
    data = file.bytes_of(collection)
    with file.path.open("rb") as stream:
        records = list(readrec(stream, recform="RDW+"))
    assert b"".join(records) == data
    assert max(map(len, records)) == 32_756

    found = []
    for record in records:
        buffer = Abuf(len(record))
        buffer[: len(record)] = record
        header = Smf(buffer=buffer)
        assert (header.rlen, header.seg, header.flg, header.rty) == (len(record), 0, b"\x40", 215)
        assert (header.sid, header.ssi) == ("MVS-", "PEX")
        assert (header.dte, header.tme) == (125_060, (14 * 3600 + 30 * 60 + 15) * 100 + 67)
        found.append(header.sty)
    assert list(dict.fromkeys(found)) == [1, 3, 10, 11, 12, 20, 21, 22, 30, 2]
    assert sum(len(forge.sections(r)[0]) for r, subtype in zip(records, found, strict=True) if subtype == 30) == 5000


def test_checksums_are_as_documented(file):
    data = file.bytes_of(small())
    assert forge.sealed([record[:24] + bytes(4) + record[28:] for record in forge.split(data)]) == data


def test_fixed_fields_are_ebcdic(file):
    data = file.bytes_of(small())
    assert first_entry(data, forge.COLLECTION)[:16].decode("cp037") == "NIGHTLY *STATS  "
    assert first_entry(data, forge.JOBS)[:16].decode("cp037") == "PAYROLL.ANN     "


def test_the_start_is_a_tod_clock(file):
    data = file.bytes_of(bare(started=datetime(1970, 1, 1, tzinfo=UTC)))
    seconds_from_1900_to_1970 = 2_208_988_800
    clock = first_entry(data, forge.COLLECTION)[16:32]
    assert clock == b"\0" + (seconds_from_1900_to_1970 * 10**6 << 12).to_bytes(8) + bytes(7)


def test_the_page_is_equal_to_the_declarations():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "record-format-page"))
    page = script["PAGE"].read_text(encoding="utf-8")
    assert page == script["regenerated"](page), "Run scripts/record-format-page."
