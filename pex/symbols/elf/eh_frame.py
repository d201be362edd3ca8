"""The frame description entries (FDEs) of `.eh_frame`. Even a stripped program has one for each function."""

import struct
from typing import NamedTuple

from pex.arch.current import elf_abi
from pex.arch.machine_code import Section

_RELATIVE_32_BIT = 0x1B
_NOTHING_OR_ADVANCE = {b"", *(bytes([opcode]) for opcode in (2, 3, 4, *range(0x40, 0x80)))}
"""How an FDE's CFI may begin if it leaves the rules of its CIE in force at the first instruction."""
_FDE = struct.Struct("<IIiIB")
"""An FDE's length, the distance back to its CIE, its code's address and size, and the size of its augmentation."""


class Fde(NamedTuple):
    address: int
    size: int
    is_entry: bool
    """Whether the code begins as a called function does, with no frame of its own yet."""


def read_fdes(section: Section) -> list[Fde]:
    data, found, usual = section.data, [], {}
    offset, size_of_data = 0, len(data)
    while offset + _FDE.size <= size_of_data:
        length, back_to_cie, relative, size, augmentation = _FDE.unpack_from(data, offset)
        end = offset + 4 + length
        if length < 4 or end > size_of_data:
            break
        if back_to_cie == 0:
            usual[offset] = _is_usual(data[offset + 8 : end])
        elif (is_usual := usual.get(offset + 4 - back_to_cie)) is not None and length > 12:
            starts_plain = data[offset + 17 + augmentation : end].lstrip(b"\0")[:1] in _NOTHING_OR_ADVANCE
            found.append(Fde(section.address + offset + 8 + relative, size, is_usual and starts_plain))
        offset = end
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
