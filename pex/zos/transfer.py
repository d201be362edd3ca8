"""Tells how a dump is framed or, if it cannot be read, what happened to it on its way from z/OS."""

import re
from contextlib import suppress
from io import BytesIO

from pex.model.errors import PexError
from pex.records.errors import Damaged
from pex.records.smf.framing import FIRST, WHOLE, has_date_at, read_segments

ENOUGH = 1 << 18
"""How much of a file's start is looked at."""
TRANSFER_AGAIN = (
    "Transfer it again from z/OS, in binary and with its RDWs: in FTP, give `binary` and `quote site rdw` before `get`."
)

_UNPACK = "Unpack it first."
_PACKED = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it, or pipe it in, as in: zcat FILE | pex records -",
    b"PK\x03\x04": f"is a zip archive. {_UNPACK}",
    b"BZh": f"is compressed with bzip2. {_UNPACK}",
    b"\xfd7zXZ": f"is compressed with xz. {_UNPACK}",
    b"\x28\xb5\x2f\xfd": f"is compressed with zstd. {_UNPACK}",
}
_TRANSMITTED = "INMR01".encode("cp037")
_ASCII_SYSTEM_ID = re.compile(rb"[A-Z0-9][A-Z0-9@#$ ]{3}")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_HEADERS = 40
"""The bytes that hold the descriptor words and the first header, even if some were turned into two."""


def is_blocked(name: str, start: bytes) -> bool:
    """Whether the dump has BDWs. They are tried first, since a block would also pass for a record."""
    for blocked in (True, False):
        with suppress(Damaged):
            segments = read_segments(BytesIO(start), blocked=blocked)
            first = next((data for _, data, part in segments if part in (WHOLE, FIRST)), b"")
            if has_date_at(first, 10) and not _ASCII_SYSTEM_ID.match(first, 14):
                return blocked
    raise PexError(f"{name} {_what_is_wrong(start)}")


def _what_is_wrong(start: bytes) -> str:
    if not start:
        return f"is empty. {TRANSFER_AGAIN}"
    for mark, message in _PACKED.items():
        if start.startswith(mark):
            return message
    if start[2:8] == _TRANSMITTED:
        return f"is in the format of TSO's TRANSMIT. RECEIVE it there. {TRANSFER_AGAIN}"
    head = start[:_HEADERS]
    if not _CONTROL.search(head):
        return f"is text, or otherwise not an SMF dump. {TRANSFER_AGAIN}"
    if _ASCII_SYSTEM_ID.search(head, 10) or _is_reencoded(start):
        return f"seems to have gone through a text transfer, which destroys SMF records. {TRANSFER_AGAIN}"
    if start[2:4] != bytes(2) and not has_date_at(start, 6):
        return f"does not begin with an SMF record. If it is a dump, a transfer has changed it. {TRANSFER_AGAIN}"
    if has_date_at(start, 10) or has_date_at(start, 14):
        return f"is cut short or damaged in its first record. {TRANSFER_AGAIN}"
    if has_date_at(start, 6):
        return f"has lost its record lengths (RDWs), as happens in a plain binary transfer. {TRANSFER_AGAIN}"
    return f"has no SMF header in its first record. If it is a dump, a transfer has changed it. {TRANSFER_AGAIN}"


def _is_reencoded(start: bytes) -> bool:
    """EBCDIC is never UTF-8, unless something read it as text and wrote it again."""
    sample = start[: 4 * _HEADERS]
    return not sample.isascii() and len(sample.decode(errors="ignore").encode()) >= len(sample) - 2 > _HEADERS
