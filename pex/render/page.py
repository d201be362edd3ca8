"""Where a report is going."""

from dataclasses import dataclass

BOLD, DIM, RED, YELLOW, CYAN = "1", "2", "31", "33", "36"


@dataclass(frozen=True)
class Page:
    width: int = 120
    colour: bool = False
    command: str = ""
    """For a reader who did not type it, the command that reports on this collection."""

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text.strip() else text
