"""A report as a table for a terminal."""

from collections.abc import Iterator
from dataclasses import replace

from tabulate import tabulate

from pex.analysis.listing.listing import Report, Stream
from pex.render.page import BOLD, DIM, YELLOW, Page, paragraph
from pex.render.terminal import prose
from pex.render.terminal.event_cells import event_cells, padded
from pex.render.terminal.grid import build_grid
from pex.render.terminal.sampling_prose import part_heading
from pex.render.terminal.stack_lines import stack_blocks
from pex.render.text import clip, printable


def render(report: Report, page: Page) -> Iterator[str]:
    return (line + "\n" for line in _lines(report, page))


def _lines(report: Report, page: Page) -> Iterator[str]:
    words = prose.prose_of(report.collection)
    headline = printable(words.headline(report.collection))
    yield from paragraph(headline if page.for_print else clip(headline, page.width), page, BOLD)
    for fact in words.facts(report):
        yield from paragraph(fact, page)
    for caution in words.cautions(report):
        yield from paragraph(f"! {caution}", page, YELLOW)
    yield ""
    if report.listing.stream:
        yield from _streamed(report, report.listing.stream, page)
    elif len(report.rows):
        yield from paragraph(prose.caption(report), page)
        for part in report.parts:
            yield from ("", *paragraph(part_heading(part.heading), page, BOLD))
            yield from _table(replace(report, rows=part.rows, parts=[part]), page)
        if not report.parts:
            yield from _table(report, page)
    else:
        yield from paragraph(prose.nothing_to_show(report), page)
    if report.appendix and report.appendix.listing.stream:
        yield from ("", *_streamed(report.appendix, report.appendix.listing.stream, page))
    elif report.appendix and len(report.appendix.rows):
        yield ""
        yield from paragraph(f"{report.appendix.listing.title}:", page)
        yield from _table(report.appendix, page)
    footer = [line for text in (*words.notes(report), prose.more(report, page)) for line in paragraph(text, page, DIM)]
    if footer:
        yield from ("", *footer)
    if report.closing:
        yield printable(report.closing)  # The last line is never wrapped, as it may be a command to copy.


def _streamed(report: Report, stream: Stream, page: Page) -> Iterator[str]:
    lines = _stacks(stream, page) if stream.kind == "stacks" and not report.columns else _events(report, stream, page)
    if (first := next(lines, None)) is None:
        yield prose.nothing_to_show(report)
        return
    yield from (f"{report.listing.title}:", first)
    yield from lines


def _stacks(stream: Stream, page: Page) -> Iterator[str]:
    for title, lines in stack_blocks(stream, page):
        yield from ("", *paragraph(title, page, BOLD), *(f"  {line}" for line in lines))


def _events(report: Report, stream: Stream, page: Page) -> Iterator[str]:
    headings, lines = event_cells(report, stream, page)
    titles, is_titled = page.paint("  ".join(padded(each.title, each) for each in headings).rstrip(), BOLD), False
    for line in lines:
        if isinstance(line, str):
            yield from ("", *paragraph(line, page, BOLD))
            is_titled = False
            continue
        if not is_titled:
            yield titles
            is_titled = True
        yield "  ".join(line).rstrip()


def _table(report: Report, page: Page) -> list[str]:
    grid = build_grid(report, page, bars=True)
    # The titles go in as a row: tabulate would widen every column by two for real headers.
    cells = zip(*([page.paint(column.title, BOLD), *column.texts] for column in grid), strict=True)
    alignment = ["right" if column.is_number else "left" for column in grid]
    text = tabulate(cells, tablefmt="plain", colalign=alignment, disable_numparse=True, preserve_whitespace=True)
    return text.split("\n")
