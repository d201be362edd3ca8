"""What all SMF files share: record descriptor words, the standard header, and triplets."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from pex.records.errors import Damaged
from pex.records.kinds import Ebcdic, Number
from pex.records.layout import Field, Layout

LONGEST_RECORD = 32_756
SUBTYPES_USED = 0x40

_RDW = struct.Struct(">HH")
_WHOLE = 0
_SPANNED = (0x100, 0x200, 0x300)

STANDARD_HEADER = (
    Field("length", Number(2), "The record's length, these bytes included. With the next field, the RDW."),
    Field("segment", Number(2), "0: the record is whole, not spanned."),
    Field("flags", Number(1), f"x'{SUBTYPES_USED:02X}': subtypes are used."),
    Field("type", Number(1), "The SMF record type."),
    Field("time", Number(4), "Hundredths of a second since local midnight."),
    Field("date", Number(4, "packed decimal"), "`0cyydddF`: day `ddd` of the year 1900 + `cyy`."),
    Field("system", Ebcdic(4), "The system id."),
    Field("subsystem", Ebcdic(4), "The subsystem id."),
    Field("subtype", Number(2), "Says which sections follow."),
)

TRIPLET = Layout(
    "triplet",
    Field("offset", Number(4), "Where the section begins, counted from the first byte of the RDW."),
    Field("length", Number(2), "The length of one entry."),
    Field("count", Number(2), "The number of entries. If it is 0, the other two mean nothing."),
)


class Segment(NamedTuple):
    position: int
    """Of its first byte in the file."""
    data: bytes
    """With the RDW."""
    whole: bool
    """False for a part of a spanned record."""


def read_segments(stream: BinaryIO) -> Iterator[Segment]:
    """Follows the RDWs to the end of the stream, holding one segment at a time."""
    position = 0
    while word := stream.read(_RDW.size):
        if len(word) < _RDW.size:
            raise Damaged(f"is cut short at byte {position + len(word):,}")
        length, control = _RDW.unpack(word)
        if length < _RDW.size or control not in (_WHOLE, *_SPANNED):
            raise Damaged(f"is damaged at byte {position:,}, where no record begins")
        data = word + stream.read(length - _RDW.size)
        if len(data) < length:
            raise Damaged(f"is cut short, or has a wrong length, in the record at byte {position:,}")
        yield Segment(position, data, control == _WHOLE)
        position += length


def looks_like_smf(start: bytes) -> bool:
    """Whether a file begins with an SMF header, known by its packed date: bare, after an RDW, or after a BDW too."""
    return any(re.fullmatch(r"0\d{3}[0-3]\d\df", start[at : at + 4].hex()) for at in (6, 10, 14))
