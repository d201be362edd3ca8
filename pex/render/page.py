"""The properties of a report's destination: its width, and whether it takes colour."""

import textwrap
from dataclasses import dataclass

from pex.render.text import printable

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"


@dataclass(frozen=True)
class Page:
    width: int = 120
    colour: bool = False
    command: str = ""
    """For a reader who did not type it, the command that reports on this collection."""
    for_print: bool = False
    """Whether the output goes to a file. Text is then wrapped and not cut, and figures take priority over locations."""

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text.strip() else text


def paragraph(text: str, page: Page, style: str = "") -> list[str]:
    lines = textwrap.wrap(printable(text), page.width, subsequent_indent="  ", break_on_hyphens=False)
    return [page.paint(line, style) for line in lines]
