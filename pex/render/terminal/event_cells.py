"""The listing of events as the cells of a table, made as its rows arrive."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, cycle, islice
from typing import Any, NamedTuple

from pex.analysis.listing.listing import Report, Stream
from pex.analysis.listing.rows import Field, Row
from pex.analysis.query.query import ORIGINS
from pex.model.collection import Collection
from pex.render import units
from pex.render.page import BOLD, DIM, RED, YELLOW, Page
from pex.render.terminal.labels import Label, label, origin_label, thread_label
from pex.render.text import cells, clip, padded, printable
from pex.runtimes.languages import language_of

_BRACKETS = {"call": "┌ ", "resume": "┌ ", "return": "└ ", "yield": "└ ", "exception": "└ "}
_STYLES = {"exception": RED, "signal": RED, "lost": YELLOW}
_THREAD_STYLES = ("36", "35", "32", "34", "33", "96", "95", "92")
_WIDEST_NAME = 16
_ROWS_MEASURED = 1000
_CODE = ("kind", "program", "module", "procedure", "file", "line")
_ORIGIN = ("host", "collection", "started")
_TITLED_BY: dict[str | None, tuple[str, ...]] = {"job": (*_ORIGIN, "pid"), "thread": (*_ORIGIN, "pid", "tid", "thread")}


class Heading(NamedTuple):
    title: str
    width: int
    is_number: bool = False


Line = list[str] | str
"""A row's cells, padded and painted, or the title of the rows that follow."""


def event_cells(report: Report, stream: Stream, page: Page) -> tuple[list[Heading], Iterator[Line]]:
    rows = chain.from_iterable(stream.batches())
    if report.columns:
        return _chosen_cells(report, rows)
    formatter = _EventFormatter(report.collection, stream, page)
    return formatter.headings, formatter.lines(rows)


def code_label(row: Row) -> Label:
    if row["kind"] is None:
        return Label("(no procedure)", style=DIM)
    return label({name: row[name] for name in _CODE}, "procedure")


def owner_name(row: Row, apart: str | None) -> str:
    """The title of a job's or thread's rows. In a merged collection it includes the origin."""
    if row.get("collection") is None:
        return _job_or_thread(row, apart)
    origin = f"{printable(row['collection'])} {origin_label(row)}"
    return origin if apart in (None, *ORIGINS) else f"{_job_or_thread(row, apart)}, {origin}"


def _job_or_thread(row: Row, apart: str | None) -> str:
    if row["pid"] is None:
        return "Threads that are not known"
    job = f"{printable(row['job'])} [{row['pid']}]"
    is_job = apart == "job" or (row["tid"], row["thread"]) == (row["pid"], row["job"])
    return job if is_job else f"{thread_label(row['thread'], row['tid'] or None)} in {job}"


def details(row: Row, room: int) -> str:
    """What an event other than a call says, with as much of its object as there is room for."""
    event, count, address = row["event"], row.get("count"), row["address"]
    if event == "lost":
        return f"⋯ {units.counted(count or 0, 'event')} missing here"
    before = [units.size(row["bytes"])] if row.get("bytes") is not None else []
    after = [] if address is None else [f"{address:#x}"]
    after += [str(row["child"])] if row.get("child") is not None else []
    after += [f"status {row['status']}"] if row.get("status") is not None else []
    after += [f"failed: {row['error']}"] if row.get("error") else []
    name = printable(" ".join(filter(None, [row["object"], row.get("lock")])))
    if event == "gc":
        name = f"generation {name}" if name.isdigit() else name
        after += [] if count is None else [f"{count:,} collected"]
    elif count is not None and count > 1:
        after.append(f"× {count:,}")
    room -= sum(len(part) + 2 for part in (*before, *after))
    return "  ".join(filter(None, [*before, clip(name, max(room, 24), keep_end=True), *after]))


class _EventFormatter:
    def __init__(self, collection: Collection, stream: Stream, page: Page) -> None:
        self._stream, self._page = stream, page
        several_jobs = len({thread.job for thread in stream.threads}) > 1 and stream.apart in (None, *ORIGINS)
        names = {}
        for thread in stream.threads:
            job = collection.jobs[thread.job]
            name = job.name if several_jobs and thread.tid == job.pid else thread.name
            tid = thread.tid or "?"
            ids = f"{job.pid}/{tid}" if several_jobs and tid != job.pid else str(tid)
            names[job.pid, thread.tid] = f"{ids} {clip(printable(name), _WIDEST_NAME if page.width >= 100 else 8)}"
        self.headings = [
            Heading("time ms", max(7, len(f"{stream.end_ns / 1e6:,.3f}")), True),
            Heading("duration", 8, True),
            Heading("event", 9),
        ]
        self._threads: dict[tuple[int, int | None], str] = {}
        if len(names) > 1 and stream.apart != "thread":
            heading = Heading("job/thread" if several_jobs else "thread", max(10, *map(cells, names.values())))
            self.headings.insert(1, heading)
            for (key, name), style in zip(names.items(), cycle(_THREAD_STYLES)):
                self._threads[key] = page.paint(padded(name, heading.width), style)
        self._room = max(30, page.width - sum(heading.width + 2 for heading in self.headings))
        self.headings.append(Heading("procedure" if stream.is_nested else "what", 0))
        self._guide: Callable[[int], str] = cache(self._guide_at)
        self._in_library: dict[int | None, int | None] = {}
        self._names: dict[tuple[Any, ...], str] = {}

    def lines(self, rows: Iterator[Row]) -> Iterator[Line]:
        """A call that returns at once shares its line with the return."""
        apart, call = self._stream.apart, None
        titled_by = _TITLED_BY.get(apart, _ORIGIN)
        owner = [None] * len(_ORIGIN)
        for row in rows:
            if call is not None:
                same = row["depth"] == call["depth"] and row["tid"] == call["tid"] and row["pid"] == call["pid"]
                if same and row["event"] == "return" and row["procedure"] == call["procedure"]:
                    yield self._line(call, row["duration_us"], "• ")
                    call = None
                    continue
                yield self._line(call, None, "┌ ")
                call = None
            if owner != (owner := [*map(row.get, titled_by)]):
                yield owner_name(row, apart)
            if row["event"] == "call":
                call = row
            else:
                yield self._line(row, row["duration_us"], _BRACKETS.get(row["event"], ""))
        if call is not None:
            yield self._line(call, None, "┌ ")

    def _line(self, row: Row, duration: float | None, bracket: str) -> list[str]:
        page, event = self._page, row["event"]
        guide = self._guide(self._level(row, bracket)) if self._stream.is_nested else ""
        room = self._room - len(guide)
        if bracket:
            thrown = f"  {printable(row['object'])}" if row["object"] else ""
            bracket *= self._stream.is_nested
            name = self._name(row, max(12, room - 2 - len(thrown)), with_location=event == "call" or not bracket)
            text = page.paint(guide + bracket, DIM) + name + page.paint(thrown, RED)
        else:
            text = page.paint(guide, DIM) + self._operation(row, room)
        return [
            f"{row['time_us'] / 1000:{self.headings[0].width},.3f}",
            *([self._threads.get((row["pid"], row["tid"]), " " * self.headings[1].width)] if self._threads else ()),
            f"{'' if duration is None else units.duration(duration):>8}",
            page.paint(f"{event:9}", _STYLES.get(event, DIM if bracket else BOLD)),
            text,
        ]

    def _level(self, row: Row, bracket: str) -> int:
        """What the C library does for a caller has that caller's stack, and yet is drawn inside the library's call."""
        depth: int = row["depth"]
        if bracket:
            is_library = language_of(row["kind"]).is_runtime_library(row["program"] or "")
            self._in_library[row["tid"]] = depth if bracket == "┌ " and is_library else None
            return depth
        return depth + (self._in_library.get(row["tid"]) == depth and row["event"] != "lost")

    def _operation(self, row: Row, room: int) -> str:
        page = self._page
        mark = "  (never ended)" * row["unfinished"]
        location = f"  in {self._name(row, room // 2, with_location=False)}" if row["kind"] else ""
        text = details(row, 1 << 16 if page.for_print else room - len(location) - len(mark))
        style = RED if row["error"] else _STYLES.get(row["event"], "")
        return page.paint(text, style) + page.paint(mark, RED) + page.paint(location if text else location[2:], DIM)

    def _name(self, row: Row, room: int, *, with_location: bool) -> str:
        key = (row["procedure"], row["module"], row["file"], row["line"], room, with_location)
        if (name := self._names.get(key)) is None:
            found = code_label(row)
            if self._stream.is_brief and row["procedure"] == "_find_and_load":
                found = Label("(import)")
            name = self._names[key] = (
                found.fitted(room, self._page) if with_location else clip(found.name, room, keep_end=True)
            )
        return name

    def _guide_at(self, depth: int) -> str:
        """The indentation for a depth. Past half of the width it starts again, after the number of levels left out."""
        most = max(5, self._room // 20 * 5)
        if depth < most:
            return "│ " * depth
        return f"[+{depth - depth % most}] " + "│ " * (depth % most)


def _chosen_cells(report: Report, rows: Iterator[Row]) -> tuple[list[Heading], Iterator[Line]]:
    """The cells for --columns. The first rows set the widths."""
    fields = {name: report.rows.fields[name] for name in report.columns}
    texts = ([_text(row[name], field) for name, field in fields.items()] for row in rows)
    first = list(islice(texts, _ROWS_MEASURED))
    widths = [max(map(cells, column)) for column in zip(fields, *first, strict=True)]
    numbers = [field.lookup is None for field in fields.values()]
    lines = (list(map(padded, line, widths, numbers)) for line in chain(first, texts))
    return list(map(Heading, fields, widths, numbers)), lines


def _text(value: Any, field: Field) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.3f}"
    return f"{value:#x}" if field.is_address else printable(str(value))
