"""The two formats for people. Each gives the lines for the parts of a report, and keeps names as mere text."""

import re
from collections.abc import Iterable, Sequence
from itertools import repeat

from pex.render.escapes import markdown_text
from pex.render.page import BOLD, DIM, YELLOW, Page, paragraph
from pex.render.text import aligned, padded

_GUIDE = re.compile(r"^(\[\d+\])?[ │├└─↳]+")


class Terminal:
    has_bars = True
    gap: Sequence[str] = ()
    """What stands between a sentence and its table."""

    def __init__(self, page: Page) -> None:
        self.page = page

    def head(self, heading: Sequence[str], warnings: Iterable[str]) -> list[str]:
        """`heading` is a title, and then facts."""
        lines = [line for n, text in enumerate(heading) for line in paragraph(text, self.page, "" if n else BOLD)]
        return lines + [line for warning in warnings for line in paragraph(f"! {warning}", self.page, YELLOW)]

    def sentence(self, text: str) -> list[str]:
        return paragraph(text, self.page)

    def finding(self, title: str, text: str) -> list[str]:
        first, *rest = paragraph(f"▸ {title}: {text}", self.page)
        return [first.replace(f"▸ {title}:", self.page.paint(f"▸ {title}:", BOLD), 1), *rest]

    def subheading(self, text: str) -> list[str]:
        return ["", *paragraph(text, self.page, BOLD)]

    def item(self, text: str) -> str:
        return f"  {text}"

    def table(self, titles: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[bool]) -> Iterable[str]:
        return map(self.row, aligned([[self.page.paint(title, BOLD) for title in titles], *rows], numbers))

    def titles(self, titles: Sequence[str], widths: Sequence[int], numbers: Sequence[bool]) -> list[str]:
        """The top of a table whose rows come one by one."""
        return [self.page.paint(self.row(map(padded, titles, widths, numbers)), BOLD)]

    def row(self, cells: Iterable[str]) -> str:
        return "  ".join(cells).rstrip()

    def notes(self, notes: Iterable[str]) -> list[str]:
        lines = [line for note in notes for line in paragraph(note, self.page, DIM)]
        return lines and ["", *lines]


class Markdown(Terminal):
    has_bars = False
    gap = ("",)

    def head(self, heading: Sequence[str], warnings: Iterable[str]) -> list[str]:
        blocks = [
            *(f"### {markdown_text(title)}" for title in heading[:1]),
            "\n".join(map(self.item, heading[1:])),
            *(f"> **Warning:** {markdown_text(warning)}" for warning in warnings),
        ]
        return [line for block in blocks if block for line in ("", block)][1:]

    def sentence(self, text: str) -> list[str]:
        return [markdown_text(text)]

    def finding(self, title: str, text: str) -> list[str]:
        return [f"- **{title}:** {markdown_text(text)}"]

    def subheading(self, text: str) -> list[str]:
        return ["", f"#### {markdown_text(text)}"]

    def item(self, text: str) -> str:
        return f"- {markdown_text(text)}"

    def table(self, titles: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[bool]) -> Iterable[str]:
        top, *lines = aligned([titles, *(list(map(_cell, row)) for row in rows)], numbers, title_margin=2)
        return [piped(top), rule(numbers, map(len, top)), *map(piped, lines)]

    def titles(self, titles: Sequence[str], widths: Sequence[int], numbers: Sequence[bool]) -> list[str]:
        return ["", piped(map(markdown_text, titles)), rule(numbers)]

    def row(self, cells: Iterable[str]) -> str:
        return piped(_cell(text.strip()) for text in cells)

    def notes(self, notes: Iterable[str]) -> list[str]:
        return [line for note in notes if note for line in ("", markdown_text(note))]


def piped(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def rule(numbers: Sequence[bool], widths: Iterable[int] = repeat(1)) -> str:
    dashes = zip(numbers, ("-" * (width + 1) for width in widths), strict=False)
    return f"|{'|'.join(f'{line}:' if is_number else f':{line}' for is_number, line in dashes)}|"


def _cell(text: str) -> str:
    """Markdown drops leading spaces, so a tree's guides get ones that do not break."""
    guide = found.group() if (found := _GUIDE.match(text)) else ""
    return markdown_text(guide).replace(" ", "\N{NO-BREAK SPACE}") + markdown_text(text[len(guide) :])
