"""A report as Markdown, for a ticket or a review: the terminal's table, with every name kept as text."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tabulate import tabulate

from pex.analysis.listing.listing import Report, Stream
from pex.render.formats.escapes import markdown_text
from pex.render.page import Page
from pex.render.terminal import prose
from pex.render.terminal.event_cells import event_cells
from pex.render.terminal.grid import build_grid
from pex.render.terminal.sampling_prose import part_heading
from pex.render.terminal.stack_lines import stack_blocks

_WIDTH = 200
_GUIDE = re.compile(r"^(\[\d+\])?[ │├└─↳]+")


def render(report: Report, page: Page) -> Iterator[str]:
    page = replace(page, width=_WIDTH, colour=False, for_print=False)
    words = prose.prose_of(report.collection)
    blocks = [
        f"### {markdown_text(words.headline(report.collection))}",
        "\n".join(f"- {markdown_text(fact)}" for fact in words.facts(report)),
        *(f"> **Warning:** {markdown_text(caution)}" for caution in words.cautions(report)),
    ]
    if report.listing.stream:
        yield "\n\n".join(blocks) + "\n"
        for each in filter(None, (report, report.appendix)):
            yield from _streamed(each, page)
        yield from (f"\n{markdown_text(note)}\n" for note in words.notes(report))
        return
    if len(report.rows):
        blocks.append(markdown_text(prose.caption(report)))
        for part in report.parts:
            blocks += [
                f"#### {markdown_text(part_heading(part.heading))}",
                _table(replace(report, rows=part.rows, parts=[part]), page),
            ]
        if not report.parts:
            blocks.append(_table(report, page))
    else:
        blocks.append(markdown_text(prose.nothing_to_show(report)))
    if report.appendix and len(report.appendix.rows):
        blocks += [f"{report.appendix.listing.title}:", _table(report.appendix, page)]
    blocks += map(markdown_text, (*words.notes(report), report.closing))
    yield "\n\n".join(block for block in blocks if block) + "\n"


def _cell(text: str) -> str:
    """Markdown drops leading spaces, so a tree's guides get ones that do not break."""
    guide = found.group() if (found := _GUIDE.match(text)) else ""
    return markdown_text(guide).replace(" ", "\N{NO-BREAK SPACE}") + markdown_text(text[len(guide) :])


def _streamed(report: Report, page: Page) -> Iterator[str]:
    stream = report.listing.stream
    assert stream is not None
    lines = _stacks(stream, page) if stream.kind == "stacks" and not report.columns else _events(report, stream, page)
    first = next(lines, None)
    yield f"\n{report.listing.title}:\n{first}" if first else f"\n{prose.nothing_to_show(report)}\n"
    yield from lines


def _stacks(stream: Stream, page: Page) -> Iterator[str]:
    for title, lines in stack_blocks(stream, page):
        yield f"\n#### {markdown_text(title)}\n\n" + "".join(f"- {markdown_text(line)}\n" for line in lines)


def _events(report: Report, stream: Stream, page: Page) -> Iterator[str]:
    headings, lines = event_cells(report, stream, page)
    titles = " | ".join(markdown_text(each.title) for each in headings)
    rules = "|".join("--:" if each.is_number else ":--" for each in headings)
    start = head = f"\n| {titles} |\n|{rules}|\n"
    for line in lines:
        if isinstance(line, str):
            yield f"\n#### {markdown_text(line)}\n"
            start = head
        else:
            yield f"{start}| {' | '.join(_cell(text.strip()) for text in line)} |\n"
            start = ""


def _table(report: Report, page: Page) -> str:
    grid = build_grid(report, page, bars=False)
    return tabulate(
        zip(*(map(_cell, column.texts) for column in grid), strict=True),
        headers=[column.title for column in grid],
        tablefmt="pipe",
        colalign=["right" if column.is_number else "left" for column in grid],
        disable_numparse=True,
        preserve_whitespace=True,
    )
