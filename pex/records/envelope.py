"""What surrounds the sections in every record of a collection: the header, the checksum and the triplets."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import BinaryIO, NamedTuple

import numpy as np

from pex.records.errors import Damaged, Invalid
from pex.records.schema import header
from pex.records.schema.declaration import Subtype
from pex.records.schema.kinds import Array, Number, ebcdic
from pex.records.schema.layout import Field, Layout
from pex.records.schema.subtypes import SUBTYPES
from pex.records.smf import clock, framing

RECORD_TYPE = 215
SUBSYSTEM = ebcdic("PEX", 4)

HEADER = Layout(
    "header",
    *header.STANDARD_HEADER,
    Field("checksum", Number(4), "CRC-32 of the collection up to the end of this record."),
    Field("triplets", Number(2), "How many triplets follow the header."),
    Field("reserved", Number(2), "0."),
)
_CHECKSUM = slice(24, 28)
_READ_OF_HEADER = HEADER.dtype[["type", "subsystem", "subtype", "checksum", "triplets"]]


def room_in(subtype: Subtype) -> int:
    """The bytes that one record has for its sections."""
    return header.LONGEST_RECORD - HEADER.size - header.TRIPLET.size * len(subtype.sections)


def _checksum(record: bytes | bytearray, previous: int) -> int:
    """Going on from the previous record's exposes a record that was lost, repeated, moved or taken from elsewhere."""
    view = memoryview(record)
    return zlib.crc32(view[_CHECKSUM.stop :], zlib.crc32(view[: _CHECKSUM.start], previous))


class RecordSink:
    """Writes records one at a time, and never seeks."""

    def __init__(self, stream: BinaryIO, host: str, started: datetime) -> None:
        self._stream = stream
        self._checksum = 0
        self._header = np.zeros((), HEADER.dtype)
        self._header["flags"] = framing.SUBTYPES_USED
        self._header["type"] = RECORD_TYPE
        self._header["time"] = clock.hundredths_since_midnight(started)
        self._header["date"] = clock.packed_date(started)
        self._header["system"] = ebcdic(host, 4)
        self._header["subsystem"] = SUBSYSTEM

    def write(self, subtype: Subtype, sections: Sequence[Array]) -> None:
        """The sections together must fit `room_in(subtype)`."""
        triplets = np.zeros(len(sections), header.TRIPLET.dtype)
        length = HEADER.size + triplets.nbytes
        for number, entries in enumerate(sections):
            triplets[number] = (length, entries.itemsize, len(entries))
            length += entries.nbytes
        if length > header.LONGEST_RECORD:
            raise Invalid(f"a {subtype.name} record would have {length} bytes")
        self._header["length"] = length
        self._header["subtype"] = subtype.number
        self._header["triplets"] = len(sections)
        record = bytearray().join(part.tobytes() for part in (self._header, triplets, *sections))
        self._checksum = _checksum(record, self._checksum)
        record[_CHECKSUM] = self._checksum.to_bytes(4)
        self._stream.write(record)


class Record(NamedTuple):
    subtype: Subtype
    sections: list[Array]
    """One for each that the subtype declares, empty if the record lacks it."""


def read_records(stream: BinaryIO) -> Iterator[Record]:
    """The records that this release knows, each only after its checksum has held. All others are skipped."""
    previous = 0
    for position, data, part in framing.read_segments(stream):
        if part != framing.WHOLE or len(data) < HEADER.size:
            continue
        record_type, subsystem, number, stored, triplets = np.frombuffer(data, _READ_OF_HEADER, 1).item()
        if record_type != RECORD_TYPE or subsystem != SUBSYSTEM:
            continue
        # One of our records that damage has disguised as a stranger is missed by the next record's checksum.
        subtype = SUBTYPES.get(number)
        checksum = _checksum(data, previous)
        if checksum == stored:
            previous = checksum
            if subtype:
                yield Record(subtype, _sections(data, subtype, triplets))
        elif subtype:
            raise Damaged(f"is damaged: the checksum fails in the record at byte {position:,}")


def _sections(data: bytes, subtype: Subtype, triplet_count: int) -> list[Array]:
    known = len(subtype.sections)
    triplets = header.TRIPLET.entries(data, HEADER.size, header.TRIPLET.size, triplet_count)[:known].tolist()
    triplets += [(0, 0, 0)] * (known - len(triplets))
    return [layout.entries(data, *triplet) for layout, triplet in zip(subtype.sections, triplets, strict=True)]
