"""Says what a file is when it does not begin as a collection, and what to do about it."""

from pathlib import Path

from pex.records.envelope import HEADER, RECORD_TYPE, SUBSYSTEM
from pex.records.smf import framing

ENOUGH = 256
"""How much of a file's start a diagnosis looks at."""

COPY_AGAIN = "Copy it again, in binary mode, or collect again."
_GIVE = "Give a file that `pex run`, `pex stop` or `pex snapshot` wrote."
_IMPORT = "`pex import` makes one from a dump."


def resembles_collection(start: bytes) -> bool:
    """Either mark will do, since the other may be what was damaged or cut off."""
    header = HEADER.entries(start.ljust(HEADER.size, b"\0"), 0, HEADER.size, 1)[0]
    marked = (header["flags"], header["type"]) == (framing.SUBTYPES_USED, RECORD_TYPE)
    return bool(marked or header["subsystem"] == SUBSYSTEM)


def not_a_collection(path: Path, start: bytes) -> str:
    if not start:
        return f"{path} is empty, so it is not a collection. {_GIVE}"
    if framing.looks_like_smf(start):
        return f"{path} holds SMF records, like a dump from z/OS, but no collection. {_GIVE} {_IMPORT}"
    if all(byte >= 0x20 or byte in b"\t\n\f\r" for byte in start):
        return f"{path} is text, not a collection. {_GIVE}"
    if len(start) < HEADER.size:
        return f"{path} is too short to be a collection. {COPY_AGAIN}"
    return f"{path} is not a collection: it does not begin with SMF records. If it is compressed, unpack it. {_GIVE}"
