"""Names from a profiled program, made safe to show and cut to size."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from unicodedata import combining, east_asian_width

_COLOUR = re.compile("\x1b\\[[0-9]*m")


def printable(text: str) -> str:
    """Spells out control characters, and bytes that were not UTF-8, so that a name cannot control a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _escape(char) for char in text)


def _escape(char: str) -> str:
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()


def cells(text: str) -> int:
    """How many of a terminal's columns the text takes."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)


def clip(text: str, width: int, *, keep_end: bool = False) -> str:
    """The text, or as much of it as fits with an ellipsis."""
    if cells(text) <= width:
        return text
    if width < 1:
        return ""
    kept = text[-width:] if keep_end else text[:width]
    while cells(kept) >= width:
        kept = kept[1:] if keep_end else kept[:-1]
    return "…" + kept if keep_end else kept + "…"


def wrap(text: str, width: int) -> list[str]:
    """All of the text, in pieces that fit. Each but the first starts with an ellipsis."""
    pieces, used = [""], 0
    for char in text:
        if used + cells(char) > max(width, 3):
            pieces.append("…")
            used = 1
        pieces[-1] += char
        used += cells(char)
    return pieces


def _visible(text: str) -> int:
    return cells(_COLOUR.sub("", text))


def padded(text: str, width: int, is_number: bool = False) -> str:
    space = " " * (width - _visible(text))
    return space + text if is_number else text + space


def aligned(rows: Iterable[Sequence[str]], numbers: Sequence[bool], title_margin: int = 0) -> Iterator[list[str]]:
    """Pads each cell to the width of its column. A row with line breaks in its cells becomes several."""
    lines = [line for row in rows for line in zip_longest(*(text.split("\n") for text in row), fillvalue="")]
    widths = [max(_visible(texts[0]) + title_margin, *map(_visible, texts)) for texts in zip(*lines, strict=True)]
    return (list(map(padded, line, widths, numbers)) for line in lines)
