"""Where a report is going."""

from dataclasses import dataclass

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"


@dataclass(frozen=True)
class Page:
    width: int = 120
    colour: bool = False
    command: str = ""
    """For a reader who did not type it, the command that reports on this collection."""
    for_print: bool = False
    """Its reader cannot widen it or ask again, so text is wrapped and not cut, and figures come before whereabouts."""

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text.strip() else text
