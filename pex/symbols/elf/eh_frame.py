"""The stretches of code that `.eh_frame` describes. Even a stripped program has one for each function."""

import struct
from typing import NamedTuple

from pex.symbols.elf.file import Section

_RELATIVE_32_BIT = 0x1B
_USUAL_START = b"\x0c\x07\x08\x90\x01"
"""The frame ends 8 above rsp, and the return address lies just below its end."""
_ADVANCES = (2, 3, 4)


class Stretch(NamedTuple):
    address: int
    size: int
    is_entry: bool
    """Whether it begins as a called function does, with only the return address on the stack."""


def stretches(section: Section) -> list[Stretch]:
    data, found, usual = section.data, [], {}
    offset = 0
    while offset + 8 <= len(data):
        length, back_to_common = struct.unpack_from("<II", data, offset)
        entry = data[offset + 8 : offset + 4 + length]
        if length < 4 or len(entry) < length - 4:
            break
        if back_to_common == 0:
            usual[offset] = _is_usual(entry)
        elif (is_usual := usual.get(offset + 4 - back_to_common)) is not None and len(entry) > 8:
            relative, size = struct.unpack_from("<iI", entry)
            rules = entry[9 + entry[8] :].lstrip(b"\0")
            starts_plain = not rules or rules[0] >> 6 == 1 or rules[0] in _ADVANCES
            found.append(Stretch(section.address + offset + 8 + relative, size, is_usual and starts_plain))
        offset += 4 + length
    return found


def _is_usual(common: bytes) -> bool | None:
    """Whether a common entry describes ordinary functions. None if its addresses are in a form we do not read."""
    augmentation, _, rest = common[1:].partition(b"\0")
    if len(rest) < 4 or not augmentation.startswith(b"z") or b"R" not in augmentation:
        return None
    arguments, rules = rest[4 : 4 + rest[3]], rest[4 + rest[3] :]
    if arguments[-1:] != bytes([_RELATIVE_32_BIT]):
        return None
    return b"S" not in augmentation and rules.rstrip(b"\0") == _USUAL_START
