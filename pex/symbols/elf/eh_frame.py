"""The frame description entries (FDEs) of `.eh_frame`. Even a stripped program has one for each function."""

import struct

import numpy as np
from numpy.typing import NDArray

from pex.arch.current import elf_abi
from pex.arch.machine_code import Section

_RELATIVE_32_BIT = 0x1B
_KEEPS_RULES = np.array([opcode in (0, 2, 3, 4) or opcode >> 6 == 1 for opcode in range(256)])
"""How an FDE's CFI may begin if it leaves the rules of its CIE in force at the first instruction."""
_START = np.dtype([("length", "<u4"), ("back_to_cie", "<u4"), ("relative", "<i4"), ("size", "<u4"), ("extra", "u1")])
"""An FDE's length, the distance back to its CIE, its code's address and size, and the size of its augmentation."""
_FDE = np.dtype([("address", np.uint64), ("size", np.uint64), ("is_entry", bool)])
"""`is_entry` says that the code begins as a called function does, with no frame of its own yet."""


def read_fdes(section: Section) -> NDArray[np.void]:
    data, raw = section.data, np.frombuffer(section.data, np.uint8)
    offsets = np.array(_entry_offsets(data), np.intp)
    starts = np.ndarray(max(0, len(data) + 1 - _START.itemsize), _START, data, strides=1)[offsets]
    ends, is_cie = offsets + 4 + starts["length"], starts["back_to_cie"] == 0
    cie, is_known, is_usual = offsets + 4 - starts["back_to_cie"], *np.zeros((2, len(data) + 1), bool)
    for at, end in zip(offsets[is_cie].tolist(), ends[is_cie].tolist(), strict=True):
        if (verdict := _is_usual(data[at + 8 : end])) is not None:
            is_known[at], is_usual[at] = True, verdict
    rows = np.flatnonzero(is_known[np.maximum(cie, -1)] & ~is_cie & (starts["length"] > 12))
    offsets, starts, ends = offsets[rows], starts[rows], ends[rows]
    first = offsets + _START.itemsize + starts["extra"]
    padded = np.flatnonzero((first < ends) & (raw.take(first, mode="clip") == 0))
    opcodes = np.where(first < ends, raw.take(first, mode="clip"), 0)
    for row, at, end in zip(padded.tolist(), first[padded].tolist(), ends[padded].tolist(), strict=True):
        if rest := data[at:end].lstrip(b"\0"):
            opcodes[row] = rest[0]
    fdes = np.empty(len(rows), _FDE)
    fdes["address"] = (offsets + 8 + starts["relative"]).astype(np.uint64) + np.uint64(section.address)
    fdes["size"], fdes["is_entry"] = starts["size"], is_usual[cie[rows]] & _KEEPS_RULES[opcodes]
    return fdes


def _entry_offsets(data: bytes) -> list[int]:
    length_at, offsets, offset, size = struct.Struct("<I").unpack_from, [], 0, len(data)
    last = size - _START.itemsize
    while offset <= last and offset + 8 <= (end := offset + 4 + length_at(data, offset)[0]) <= size:
        offsets.append(offset)
        offset = end
    return offsets


def _is_usual(cie: bytes) -> bool | None:
    """Whether a common information entry (CIE) is that of ordinary functions. None if we cannot read its addresses."""
    augmentation, _, rest = cie[1:].partition(b"\0")
    if len(rest) < 4 or not augmentation.startswith(b"z") or b"R" not in augmentation:
        return None
    arguments, cfi = rest[4 : 4 + rest[3]], rest[4 + rest[3] :]
    if arguments[-1:] != bytes([_RELATIVE_32_BIT]):
        return None
    return b"S" not in augmentation and cfi.rstrip(b"\0") == elf_abi.CFI_AT_ENTRY
