"""The frame description entries (FDEs) of `.eh_frame`. Even a stripped program has one for each function."""

import struct
from typing import NamedTuple

from pex.arch.current import elf_abi
from pex.arch.machine_code import Section

_RELATIVE_32_BIT = 0x1B
_ADVANCES = (2, 3, 4)


class Fde(NamedTuple):
    address: int
    size: int
    is_entry: bool
    """Whether the code begins as a called function does, with no frame of its own yet."""


def read_fdes(section: Section) -> list[Fde]:
    data, found, usual = section.data, [], {}
    offset = 0
    while offset + 8 <= len(data):
        length, back_to_cie = struct.unpack_from("<II", data, offset)
        entry = data[offset + 8 : offset + 4 + length]
        if length < 4 or len(entry) < length - 4:
            break
        if back_to_cie == 0:
            usual[offset] = _is_usual(entry)
        elif (is_usual := usual.get(offset + 4 - back_to_cie)) is not None and len(entry) > 8:
            relative, size = struct.unpack_from("<iI", entry)
            cfi = entry[9 + entry[8] :].lstrip(b"\0")
            starts_plain = not cfi or cfi[0] >> 6 == 1 or cfi[0] in _ADVANCES
            found.append(Fde(section.address + offset + 8 + relative, size, is_usual and starts_plain))
        offset += 4 + length
    return found


def _is_usual(cie: bytes) -> bool | None:
    """Whether a common information entry (CIE) is that of ordinary functions. None if we cannot read its addresses."""
    augmentation, _, rest = cie[1:].partition(b"\0")
    if len(rest) < 4 or not augmentation.startswith(b"z") or b"R" not in augmentation:
        return None
    arguments, cfi = rest[4 : 4 + rest[3]], rest[4 + rest[3] :]
    if arguments[-1:] != bytes([_RELATIVE_32_BIT]):
        return None
    return b"S" not in augmentation and cfi.rstrip(b"\0") == elf_abi.CFI_AT_ENTRY
