"""Names from a profiled program, made safe to show and cut to size."""

from unicodedata import combining, east_asian_width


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
