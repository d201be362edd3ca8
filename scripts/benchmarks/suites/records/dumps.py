"""Large made-up SMF dumps."""

import struct
from collections.abc import Iterator
from itertools import count, cycle
from pathlib import Path

BLOCK = 27_998
STEPS_IN_JOB, JOB_NAMES = 4, 2000


def write_dump(path: Path, records: Iterator[bytes], size: int, *, blocked: bool) -> None:
    """As z/OS fills its blocks: a record that does not fit is spanned, and stays so if the BDWs are left out."""
    with path.open("wb") as stream:
        block = bytearray()
        while stream.tell() < size:
            rest, is_begun = next(records), False
            while rest:
                room = BLOCK - len(block) - 8
                piece, rest = rest[:room], rest[room:]
                part = (3 if rest else 2) if is_begun else int(bool(rest))
                block += struct.pack(">HBx", len(piece) + 4, part) + piece
                is_begun = True
                if BLOCK - len(block) < 64:
                    stream.write(struct.pack(">H2x", len(block) + 4) * blocked + block)
                    block.clear()
        if block:
            stream.write(struct.pack(">H2x", len(block) + 4) * blocked + block)


def of_sizes(*sizes: int) -> Iterator[bytes]:
    """Records without their RDWs, a subtype for each size."""
    return cycle([_header(116, subtype).ljust(size - 4, b"\x40") for subtype, size in enumerate(sizes)])


def step_totals() -> Iterator[bytes]:
    """Type 30 records of 1,300 bytes."""
    triplets = {32: (200, 250), 40: (450, 72), 48: (522, 8), 56: (530, 192), 72: (722, 232)}
    record = bytearray((bytes(4) + _header(30, 4)).ljust(1300, b"\0"))
    for at, (offset, length) in triplets.items():
        struct.pack_into(">IHH", record, at, offset, length, 1)
    struct.pack_into(">II", record, 256, 4_000_000, 0x0125060F)
    for number in count():
        job, step = divmod(number, STEPS_IN_JOB)
        names = f"JOB{job % JOB_NAMES:<5}PGM{number % 500:<5}STEP{step:<12}J{job:07}"
        record[200:242] = names.encode("cp037") + (step + 1).to_bytes(2)
        struct.pack_into(">I", record, 534, number % 997)
        yield bytes(record[4:])


def _header(number: int, subtype: int) -> bytes:
    return struct.pack(">BBII8sH", 0x5E, number, 4_320_000, 0x0125060F, "SYSAJES2".encode("cp037"), subtype)
