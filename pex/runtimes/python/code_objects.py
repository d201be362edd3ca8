"""A Python code object as the agent copied it: its names, and the line of each instruction."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from pex.abi.session import CodeSlot

_ENCODINGS = {2: "utf-16-le", 4: "utf-32-le"}
_ENTRY = re.compile(rb"[\x80-\xff][\x00-\x7f]*")
_ONE_LINE, _NO_COLUMNS, _LONG_FORM = 10, 13, 14
_MOST_DIGITS, _LAST_LINE = 6, 2**31 - 1


@dataclass(frozen=True)
class Code:
    file: str
    module: str
    name: str
    first_line: int
    ends: tuple[int, ...] = field(compare=False)
    """The index at which each run of instructions ends."""
    lines: tuple[int, ...] = field(compare=False)

    @classmethod
    def of(cls, slot: CodeSlot, data: bytes) -> "Code":
        *names, table = (data[start:end] for start, end in pairwise(accumulate(slot.sizes, initial=0)))
        file, module, name = map(_text, names, slot.widths)
        first = max(slot.first_line, 0)
        entries = _ENTRY.findall(table)
        lines = list(accumulate(map(_line_change, entries), initial=first))[1:]
        ends = tuple(accumulate((entry[0] & 7) + 1 for entry in entries))
        return cls(file, module, name, first, ends, tuple(line if 0 < line < _LAST_LINE else first for line in lines))

    @property
    def is_shim(self) -> bool:
        """The frame that the interpreter puts below a call of a class's __init__."""
        return self.file == self.name == "__init__"

    def line_at(self, instruction: int) -> int:
        """0 if it is not known."""
        run = bisect_right(self.ends, instruction)
        return self.lines[run] if run < len(self.lines) else 0


def _text(letters: bytes, width: int) -> str:
    """A lone surrogate is kept if it stands for an undecodable byte."""
    try:
        found = letters.decode(_ENCODINGS.get(width, "latin-1"), "surrogatepass")
        return found.replace("\0", "?").encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")
    except UnicodeError:
        return "?"


def _line_change(entry: bytes) -> int:
    """CPython's InternalDocs/code_objects.md has the format."""
    form = entry[0] >> 3 & 15
    if form not in (_NO_COLUMNS, _LONG_FORM):
        return form - _ONE_LINE if _ONE_LINE <= form < _NO_COLUMNS else 0
    number = 0
    for place, digit in enumerate(entry[1 : 1 + _MOST_DIGITS]):
        number |= (digit & 63) << 6 * place
        if not digit & 64:
            break
    return -(number >> 1) if number & 1 else number >> 1
