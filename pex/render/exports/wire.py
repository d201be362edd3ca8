"""Protocol Buffers' wire format, for single values and for whole columns of messages at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pex.model.columns import Column, Mask
from pex.render.text import printable

_LENGTH_DELIMITED = 2


def varint(value: int) -> bytes:
    digits = bytearray()
    while value > 0x7F:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    digits.append(value)
    return bytes(digits)


def number(field: int, value: int | None) -> bytes:
    return b"" if value is None else varint(field << 3) + varint(value)


def message(field: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return varint(field << 3 | _LENGTH_DELIMITED) + varint(len(body)) + body


def text(field: int, value: str) -> bytes:
    return message(field, printable(value).encode())


@dataclass(frozen=True)
class Cell:
    """One byte of each of many messages, and which of them have it."""

    byte: NDArray[np.uint8] | int
    present: Mask


def numbers(field: int, values: Column, present: Mask | None = None) -> list[Cell]:
    return _tagged(field << 3, values, np.ones(len(values), bool) if present is None else present)


def messages(field: int, cells: list[Cell]) -> list[Cell]:
    """An empty one is left out."""
    if not cells:
        return []
    length = lengths(cells)
    return _tagged(field << 3 | _LENGTH_DELIMITED, length, length > 0) + cells


def lengths(cells: list[Cell]) -> Column:
    total = np.zeros(len(cells[0].present), np.uint16)
    for cell in cells:
        total += cell.present
    return total.astype(np.int64)


def joined(cells: list[Cell]) -> bytes:
    """The messages, one after the other."""
    if not cells:
        return b""
    table = np.empty((len(cells), len(cells[0].present)), np.uint8)
    for row, cell in zip(table, cells, strict=True):
        row[:] = cell.byte
    return table.T.ravel()[np.array([cell.present for cell in cells]).T.ravel()].tobytes()


def _tagged(tag: int, values: Column, present: Mask) -> list[Cell]:
    if not present.any():
        return []
    cells, rest = [Cell(byte, present) for byte in varint(tag)], values.astype(np.uint64)
    while present.any():
        goes_on = present & (rest > 0x7F)
        cells.append(Cell(np.asarray(rest.astype(np.uint8) & 0x7F | goes_on.view(np.uint8) << 7, np.uint8), present))
        rest >>= np.uint64(7)
        present = goes_on
    return cells
