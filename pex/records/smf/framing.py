"""How SMF records lie in a file: descriptor words, blocks and segments. It needs no numpy, so it starts quickly."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from pex.records.errors import CutShort, Damaged

WHOLE, FIRST, LAST, MIDDLE = 0, 0x100, 0x200, 0x300
"""What the second half of an RDW says of its segment."""
SUBTYPES_USED = 0x40

_WORD = struct.Struct(">HH")
WORD_SIZE = _WORD.size
_LARGE_BLOCK = 0x8000_0000
"""In a BDW from a tape: the other 31 bits are the length."""


def read_segments(stream: BinaryIO, *, blocked: bool = False) -> Iterator[tuple[int, bytes, int]]:
    """Follows the RDWs to the end of the stream. Gives each segment's position, bytes with the RDW, and part."""
    position = block_end = 0
    read, unpack = stream.read, _WORD.unpack
    while word := read(WORD_SIZE):
        if len(word) < WORD_SIZE:
            raise CutShort(f"is cut short at byte {position + len(word):,}")
        if blocked and position == block_end:
            block_end += _block_length(word, position)
            position += WORD_SIZE
            continue
        length, part = unpack(word)
        if length < WORD_SIZE or part & ~MIDDLE or (blocked and position + length > block_end):
            raise Damaged(f"is damaged at byte {position:,}, where no record begins")
        data = word + read(length - WORD_SIZE)
        if len(data) < length:
            raise CutShort(f"is cut short, or has a wrong length, in the record at byte {position:,}")
        yield position, data, part
        position += length
    if position < block_end:
        raise CutShort(f"is cut short at byte {position:,}")


def _block_length(word: bytes, position: int) -> int:
    number = int.from_bytes(word)
    length, rest = (number - _LARGE_BLOCK, 0) if number & _LARGE_BLOCK else divmod(number, 1 << 16)
    if rest or length < WORD_SIZE:
        raise Damaged(f"is damaged at byte {position:,}, where no block begins")
    return length


def has_date_at(data: bytes, offset: int) -> bool:
    """A header is known by its packed date, which lies 6 bytes after the RDW."""
    return bool(re.fullmatch(r"0\d{3}[0-3]\d\d[cf]", data[offset : offset + 4].hex()))


def looks_like_smf(start: bytes) -> bool:
    """Whether a file begins with an SMF header: bare, after an RDW, or after a BDW too."""
    return any(has_date_at(start, offset) for offset in (6, 10, 14))
