"""Any framing gives the same records, and a dump that was spoilt on its way says how to transfer it again."""

import gzip
import io
import json
import tracemalloc

import pytest
from adapya.base.recordio import readrec

from pex.model.errors import PexError
from pex.zos.dump import Dump
from pex.zos.record_counts import count_records
from tests.records.examples import File, small
from tests.zos import made
from tests.zos.made import MQ, NIGHT, record

RECORDS = NIGHT + MQ
FRAMINGS = {
    "RDW": RECORDS,
    "spanned": made.spanned(RECORDS, 300),
    "BDW": made.blocked(RECORDS),
    "BDW, spanned": made.blocked(made.spanned(RECORDS, 300)),
    "BDW from tape": made.blocked(RECORDS, 99, large=True),
}
AGAIN = "`binary` and `quote site rdw`"


def bodies(records):
    return [each[4:] for each in records]


def counted(dump):
    return {count[:2]: count.records for count in count_records(dump)}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_every_framing_gives_the_records_that_adapya_reads(framing):
    dump = made.dump(*FRAMINGS[framing])
    assert bodies(dump) == bodies(RECORDS)
    assert (dump.blocked, dump.warnings) == ("BDW" in framing, [])
    if "tape" not in framing:
        theirs = readrec(io.BytesIO(b"".join(FRAMINGS[framing])), recform="BDW+" if dump.blocked else "RDW+")
        assert bodies(theirs) == bodies(RECORDS)


@pytest.mark.parametrize("time", [0, 0x0012345F, 0x12_0000])
@pytest.mark.parametrize("is_blocked", [False, True])
def test_no_time_of_day_passes_for_a_descriptor_or_a_date(time, is_blocked):
    records = [record(2, time=time), record(3, time=time)]
    assert list(made.dump(*(made.blocked(records) if is_blocked else records))) == records


def test_types_subtypes_and_bytes():
    extended = bytearray(record(126, 7, made.placed(40, {28: (1153).to_bytes(2)})))
    extended[4] |= 0x20
    long = record(14, body=b"\xff" * 900)
    counts = count_records(
        made.dump(record(2), *made.spanned([long], 100), long, extended, record(200, 0), record(126, 1))
    )
    assert counts == [(2, None, 1, 18), (14, None, 2, 1836), (126, 1, 1, 24), (200, 0, 1, 24), (1153, 7, 1, 64)]


@pytest.mark.parametrize(
    ("name", "expected", "spanned"),
    [
        ("TEST115", {(115, 1): 1, (115, 2): 1, (115, 215): 1}, None),
        ("TEST116", {(116, 0): 2, (116, 1): 1}, None),
        (
            "TESTCHL",
            {(3, None): 1, (116, 0): 45, (116, 1): 200, (116, 10): 8} | {(115, n): 16 for n in (1, 2, 215, 231)},
            28,
        ),
    ],
)
def test_real_dumps(name, expected, spanned):
    dump = made.dump(made.real(name))
    assert counted(dump) == {(2, None): 1, **expected}
    assert spanned in (None, dump.spanned)


def as_text(data):
    return data.decode("cp037").encode("latin-1")


@pytest.mark.parametrize("source", ["made up", "TEST116", "TESTCHL"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        pytest.param(lambda found: b"".join(bodies(found)), "lost its record lengths", id="plain binary"),
        pytest.param(lambda found: b"\r\n".join(map(as_text, bodies(found))), "text transfer", id="text"),
        pytest.param(lambda found: as_text(b"".join(found)), "text transfer", id="text with RDWs"),
        pytest.param(lambda found: b"".join(found).decode("cp037").encode(), "text transfer", id="to UTF-8"),
        pytest.param(lambda found: b"".join(found).decode("latin-1").encode(), "text transfer", id="as Latin-1"),
        pytest.param(lambda found: b"".join(found).decode(errors="replace").encode(), "text transfer", id="replaced"),
        pytest.param(lambda found: b"".join(found).replace(b"\n", b"\r\n"), "text transfer", id="CRLF"),
    ],
)
def test_a_spoilt_transfer(source, spoil, cause):
    records = [record(14, body=b"\n" * 3), *RECORDS] if source == "made up" else list(made.dump(made.real(source)))
    whole = [made.segment(each[4:]) for each in records]
    with pytest.raises(PexError, match=f"night.smf .*{cause}.*{AGAIN}"):
        count_records(made.dump(spoil([*whole, record(14, body=b"\n" * 3), record(3)])))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"JOBNAME,CPU\r\nPAYROLL,12\r\n", "is text"),
        (gzip.compress(record(2)), "zcat"),
        (b"\x5b\xe0" + made.text("INMR01"), "TRANSMIT"),
        (bytes(5000), "no SMF header"),
        (record(14, body=bytes(99))[:50], "cut short"),
    ],
    ids=range(6),
)
def test_other_files(data, cause):
    with pytest.raises(PexError, match=cause):
        made.dump(data)


@pytest.mark.parametrize("framing", ["RDW", "BDW, spanned"])
def test_a_cut_dump_gives_its_whole_records_and_says_so(framing):
    dump = made.dump(b"".join(FRAMINGS[framing])[:-1])
    assert bodies(dump) == bodies(RECORDS[:-1])
    assert "cut short" in dump.warnings[0]


def test_damage_is_refused_unless_salvaged():
    records = [*RECORDS[:4], b"\xff" * 9, *RECORDS[4:]]
    with pytest.raises(PexError, match=rf"byte {sum(map(len, RECORDS[:4])):,}.*--salvage"):
        list(made.dump(*records))
    dump = made.dump(*records, salvage=True)
    assert list(dump) == RECORDS[:3]
    assert "left out" in dump.warnings[0]


def test_segments_without_their_others_are_left_out():
    first, middle, last = made.spanned([record(14, body=bytes(250))], 100)
    dump = made.dump(middle, last, record(2), first, record(3), first, middle, last, first)
    assert counted(dump) == {(2, None): 1, (3, None): 1, (14, None): 1}
    assert dump.warnings[0].endswith("left out: 4.")


def test_a_spanned_record_cannot_grow_without_end():
    with pytest.raises(PexError, match="does not end"):
        list(made.dump(made.segment(record(14)[4:], 1), made.segment(bytes(30_000), 3) * 40))


def test_memory_does_not_grow_with_the_dump():
    stream = io.BytesIO(b"".join(made.spanned([record(14, body=bytes(30_000))], 20_000)) * 1000)
    tracemalloc.start()
    try:
        assert counted(Dump("big", stream)) == {(14, None): 1000}
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_collection_is_an_smf_file_too(tmp_path):
    data = File(tmp_path).bytes_of(small())
    assert sum(count.size for count in count_records(made.dump(data)) if count.type == 215) == len(data)
    with pytest.raises(PexError, match="a collection already"):
        made.imported(data)


def test_the_command(pex):
    (pex.cwd / "night.smf").write_bytes(b"".join(made.blocked(NIGHT)))
    listing = json.loads(pex.in_process("records", "night.smf", "--format", "json"))
    assert (listing["file"]["framing"], listing["file"]["records"]) == ("BDW", len(NIGHT))
    assert listing["rows"][0] == {"type": 2, "subtype": None, "count": 1, "bytes": 18, "content": "dump header"}
    assert "pex import night.smf" in pex.in_process("records", "night.smf")
    piped = pex("records", "-", "--format", "csv", under=["sh", "-c", 'cat night.smf | "$@"', "sh"])
    assert piped.stdout.splitlines()[:2] == ["type,subtype,count,bytes,content", "2,,1,18,dump header"]
