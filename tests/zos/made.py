"""Made-up SMF records, laid out by IBM's offsets with none of pex's code."""

import io
import struct
from pathlib import Path

import pytest

from pex.zos.dump import Dump
from pex.zos.importer import import_dump

HOUR = 360_000
DAY = 125_060
"""1 March 2025, as cyyddd."""


def text(name, size=8):
    return name.ljust(size).encode("cp037")


def date(day):
    return bytes.fromhex(f"{day:07}f")


def placed(size, fields):
    """Bytes by their offsets. A number takes four."""
    data = bytearray(max(size, 3000))
    for offset, value in fields.items():
        value = value.to_bytes(4) if isinstance(value, int) else value
        data[offset : offset + len(value)] = value
    return bytes(data[:size])


def record(number, subtype=None, body=b"", *, time=12 * HOUR, day=DAY, system="SYSA", subsystem="JES2"):
    rest = struct.pack(">BBI", 0x1E if subtype is None else 0x5E, number, time) + date(day) + text(system, 4)
    if subtype is not None:
        rest += text(subsystem, 4) + subtype.to_bytes(2)
    return segment(rest + body)


def segment(data, part=0):
    return struct.pack(">HBx", len(data) + 4, part) + data


def with_sections(start, sections):
    """What follows a 24-byte header: from `start`, a triplet for each list of entries."""
    triplets = body = b""
    for entries in sections:
        offset = start + 8 * len(sections) + len(body)
        triplets += struct.pack(">IHH", offset, len(entries[0]) if entries else 0, len(entries))
        body += b"".join(entries)
    return bytes(start - 24) + triplets + body


def step(
    job="PAYROLL", name="CALC", program="PAYCALC", *, subtype=4, number=1, job_id="JOB00042", start=11 * HOUR,
    start_day=DAY, cpu=(100, 0, 0, 0, 0, 0, 0), ziip=0, blocks=0, pages=(0, 0), code=0, indicators=0, substep=0,
    interval=None, calling="", read_at=HOUR, sizes=(), **header,
):  # fmt: skip
    """`sizes` changes the length of sections, by name. 0 leaves one out."""
    names = {0: text(job), 8: text(program), 16: text(name), 32: text(job_id), 40: number.to_bytes(2), 56: start}
    names |= {60: date(start_day), 64: read_at, 68: date(DAY), 108: text("ANN"), 132: text(calling), 164: substep}
    times = dict(zip((4, 8, 12, 16, 44, 48, 52), cpu, strict=True)) | {116: ziip}
    if interval is not None:
        times |= {36: interval, 40: date(DAY)}
    layouts = {
        "subsystem": (38, {}),
        "identification": (250, names),
        "io": (72, {4: blocks % 2**32, 64: blocks.to_bytes(8)}),
        "completion": (8, {0: struct.pack(">HH", code, indicators)}),
        "processor": (192, times),
        "accounting": (0, {}),
        "storage": (232, {8: pages[0], 12: pages[1]}),
    }
    entries = [placed(dict(sizes).get(section, size), fields) for section, (size, fields) in layouts.items()]
    return record(30, subtype, with_sections(24, [[entry] if entry else [] for entry in entries] + [[]] * 13), **header)


def queue(name, size=2792, **calls):
    """For each call: its count, and its microseconds of CPU and of elapsed time."""
    offsets = {"open": 160, "close": 184, "get": 208, "put": 300, "put1": 360, "inq": 420, "set": 444}
    figures = {offsets[call]: struct.pack(">QQI", et << 12, ct << 12, n) for call, (n, ct, et) in calls.items()}
    return placed(size, {4: text("WQST", 4), 32: text(name, 48), **figures})


def thread(connection, *queues, channel="", subtype=1, **header):
    names = placed(208, {4: text("WTID", 4), 12: text(connection), 102: text(channel, 20)})
    sections = [[bytes(range(1, 129))], [names], *[[b"\xff" * 700]] * (subtype == 1), *[list(queues)] * bool(queues)]
    return record(116, subtype, with_sections(28, sections), subsystem="QM01", **header)


def spanned(records, room):
    """Segments with at most `room` bytes of data."""
    found = []
    for each in records:
        pieces = [each[at : at + room] for at in range(4, len(each), room)]
        parts = [0] if len(pieces) == 1 else [1, *[3] * (len(pieces) - 2), 2]
        found += map(segment, pieces, parts)
    return found


def blocked(segments, each=3, large=False):
    blocks = [b"".join(segments[at : at + each]) for at in range(0, len(segments), each)]
    return [(0x8000_0004 + len(block)).to_bytes(4) + block if large else segment(block) for block in blocks]


def real(name):
    """One of IBM's sample dumps, which are not part of this project."""
    path = Path(__file__).resolve().parents[3] / "shared" / "data" / "smf" / f"{name}.dat"
    return path.read_bytes() if path.exists() else pytest.skip("needs the dumps in ../shared/data/smf")


def dump(*records, **options):
    return Dump("night.smf", io.BytesIO(b"".join(records)), **options)


def imported(*records, types=(), **options):
    return import_dump(dump(*records, **options), "NIGHT", types)


NIGHT = [
    record(2),
    step(subtype=1, sizes={"processor": 0}),
    step(subtype=3, cpu=(100, 20, 3, 4, 5, 6, 7), blocks=5000),
    step(cpu=(100, 20, 3, 4, 5, 6, 7), ziip=50, blocks=5000, pages=(7, 2)),
    step(name="PRINT", program="IEBGENER", number=2, start=12 * HOUR, time=12 * HOUR + 900, blocks=40, code=4),
    step(subtype=5, cpu=(245, 0, 0, 0, 0, 0, 0), time=12 * HOUR + 900),
    step("BACKUP", "COPY", "IEBGENER", job_id="JOB00043", system="SYSB", code=0x0C7, indicators=0x200),
    step(
        "BACKUP",
        "CHECK",
        "IDCAMS",
        job_id="JOB00043",
        system="SYSB",
        number=2,
        indicators=0x100,
        cpu=(0,) * 7,
        start_day=0,
    ),
    step("BACKUP", subtype=5, job_id="JOB00043", system="SYSB"),
    record(3),
]
MQ = [
    thread("CICSA", queue("ORDERS", open=(1, 10, 15), get=(50, 700, 9000)), queue("REPLIES", put1=(50, 900, 2000))),
    thread("CICSA", queue("ORDERS", get=(5, 70, 100), inq=(2, 3, 4)), subtype=2),
    thread("IDLE"),
    thread("QM01CHIN", queue("ORDERS", put=(55, 600, 800)), channel="TO.QM01"),
]
