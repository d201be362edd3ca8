"""CL source without its sequence numbers and continuation marks, and the line and column of each offset in it."""

import re
from bisect import bisect_right
from typing import NamedTuple

from pex.model.errors import PexError

MAX_CHARACTERS = 1024 * 1024

_SEQUENCE_FIELDS = re.compile(r"[0-9]{6}(?:[0-9]{6}| {6}|\s*$)")
"""A record's sequence number and date."""
_END_OF_FILE = "\x1a"


class Location(NamedTuple):
    source: "Source"
    offset: int

    def __str__(self) -> str:
        return self.source.where(self.offset)


class SourceError(PexError):
    def __init__(self, location: Location, message: str) -> None:
        super().__init__(f"{location}: {message}")


class Source:
    def __init__(self, written: str, file: str | None = None) -> None:
        if len(written) > MAX_CHARACTERS:
            raise PexError(f"{file or 'The text'} is too large. CL source has at most 1 MB: split it.")
        self.file = file
        self._offsets: list[int] = []
        """The offset in `text` at which each line begins."""
        self._columns: list[int] = []
        """How many characters were cut from the start of each line."""
        self.text = self._joined(re.split(r"\r\n?|\n", written.removesuffix(_END_OF_FILE).rstrip()))

    def where(self, offset: int) -> str:
        index = bisect_right(self._offsets, offset) - 1
        line, column = index + 1, self._columns[index] + offset - self._offsets[index] + 1
        return f"{self.file}:{line}:{column}" if self.file else f"line {line}, column {column}"

    def _joined(self, lines: list[str]) -> str:
        is_numbered = _SEQUENCE_FIELDS.match(next((line for line in lines if line.strip()), ""))
        pieces, length, mark = [], 0, ""
        for line in map(str.rstrip, lines):
            numbers = _SEQUENCE_FIELDS.match(line) if is_numbered else None
            piece = line[numbers.end() :] if numbers else line
            if mark == "+":
                piece = piece.lstrip()
            self._offsets.append(length)
            self._columns.append(len(line) - len(piece))
            mark = piece[-1] if piece.endswith(("+", "-")) else ""
            pieces.append(piece[:-1] if mark else piece + "\n")
            length += len(pieces[-1])
        if mark:
            raise SourceError(
                Location(self, length), f"nothing follows this {mark}. Remove it, or add the missing lines."
            )
        return "".join(pieces)
