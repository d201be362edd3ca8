"""A report for a person: as a table for a terminal, or the same in Markdown for a ticket or a review."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from pex.analysis.listing.listing import Report, Stream
from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.collection import Collection
from pex.render.page import Page
from pex.render.styles import Markdown, Terminal
from pex.render.terminal import prose
from pex.render.terminal.event_cells import event_cells
from pex.render.terminal.grid import build_grid
from pex.render.terminal.latency_prose import finding_text, request_heading
from pex.render.terminal.sampling_prose import part_heading
from pex.render.terminal.stack_lines import stack_blocks
from pex.render.text import clip, printable

_SHORT_ROWS, _MARKDOWN_WIDTH = 20, 200


def short_report(collection: Collection, width: int, colour: bool, reference: str | None = None) -> str:
    """The screen that ends `pex run`. `reference` names the collection to `pex report`, if its name does not."""
    page = Page(width, colour, f"pex report {shlex.quote(reference or collection.name)}")
    return "".join(as_table(build_report(collection, Query(screen=_SHORT_ROWS)), page))


def as_table(report: Report, page: Page) -> Iterator[str]:
    headline = printable(prose.prose_of(report.collection).headline(report.collection))
    title = headline if page.for_print else clip(headline, page.width)
    yield from (line + "\n" for line in _lines(report, Terminal(page), title, prose.more(report, page)))
    if report.closing:
        yield printable(report.closing) + "\n"  # The last line is never wrapped, as it may be a command to copy.


def as_markdown(report: Report, page: Page) -> Iterator[str]:
    title = prose.prose_of(report.collection).headline(report.collection)
    return (line + "\n" for line in _lines(report, Markdown(Page(_MARKDOWN_WIDTH)), title, report.closing))


def _lines(report: Report, style: Terminal, title: str, last_note: str) -> Iterator[str]:
    words, appendix = prose.prose_of(report.collection), report.appendix
    yield from (*style.head([title, *words.facts(report)], words.cautions(report)), "")
    if report.findings:
        yield from (*(line for each in report.findings for line in style.finding(each.title, finding_text(each))), "")
    for table in report.preface:
        yield from (*style.sentence(prose.caption(table)), *_table(table, style), "")
    if report.listing.stream:
        yield from _streamed(report, report.listing.stream, style)
    elif len(report.rows):
        yield from style.sentence(prose.caption(report))
        for part in report.parts:
            heading = part_heading if report.listing.is_source else request_heading
            yield from style.subheading(heading(part.heading))
            yield from _table(replace(report, rows=part.rows, parts=[part]), style) if len(part.rows) else ()
        if not report.parts:
            yield from _table(report, style)
    else:
        yield from style.sentence(prose.nothing_to_show(report))
    if appendix and appendix.listing.stream:
        yield from ("", *_streamed(appendix, appendix.listing.stream, style))
    elif appendix and len(appendix.rows):
        yield from ("", *style.sentence(f"{appendix.listing.title}:"), *_table(appendix, style))
    yield from style.notes([*words.notes(report), last_note])


def _streamed(report: Report, stream: Stream, style: Terminal) -> Iterator[str]:
    lines = _stacks(stream, style) if stream.kind == "stacks" and not report.columns else _events(report, stream, style)
    if (first := next(lines, None)) is None:
        yield prose.nothing_to_show(report)
        return
    yield from (f"{report.listing.title}:", first)
    yield from lines


def _stacks(stream: Stream, style: Terminal) -> Iterator[str]:
    for title, lines in stack_blocks(stream, style.page):
        yield from (*style.subheading(title), *style.gap, *map(style.item, lines))


def _events(report: Report, stream: Stream, style: Terminal) -> Iterator[str]:
    headings, lines = event_cells(report, stream, style.page)
    due = titles = style.titles(*zip(*headings, strict=True))
    for line in lines:
        yield from style.subheading(line) if isinstance(line, str) else (*due, style.row(line))
        due = titles if isinstance(line, str) else []


def _table(report: Report, style: Terminal) -> list[str]:
    grid = build_grid(report, style.page, bars=style.has_bars)
    rows = zip(*(column.texts for column in grid), strict=True)
    return [*style.gap, *style.table([column.title for column in grid], rows, [column.is_number for column in grid])]
