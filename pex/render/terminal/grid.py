"""Turns a report's rows into the cells of a table that fits the page: which columns, and what is in them."""

from dataclasses import dataclass, field, replace

from pex.analysis.listing.listing import BAR, CAUSE, Priority, Report, TableColumn
from pex.analysis.listing.rows import Row
from pex.analysis.platform import platform_of
from pex.analysis.stacks.margins import MARGIN_OF, is_marked, is_notable, margin_column
from pex.model.metrics import Unit
from pex.model.symbol import SymbolKind
from pex.render import units
from pex.render.page import CYAN, DIM, YELLOW, Page
from pex.render.terminal.guides import tree_guides
from pex.render.terminal.labels import Label, disambiguated, is_hot
from pex.render.terminal.prose import prose_of
from pex.render.terminal.sample_labels import listed_line, sample_label
from pex.render.text import cells, clip, printable
from pex.runtimes.languages import language_of

GAP = 2
_MOST_OF_WAIT = 0.75
_FAINT = 0.001
"""The share of its column's total below which a figure is dimmed."""
_WIDEST_TEXT = 20
_NARROWEST_NAME = 12
_BAR_WIDTH = 10
_VISIBLE = 0.01


@dataclass(eq=False)
class GridColumn:
    title: str
    texts: list[str]
    is_number: bool
    priority: Priority = Priority.ALWAYS
    width: int = 0
    labels: list[Label] = field(default_factory=list)
    """For a column of names, whose `texts` are made once its width is known."""


def build_grid(report: Report, page: Page, *, bars: bool) -> list[GridColumn]:
    rows = list(report.rows)
    subjects = report.listing.subjects
    is_sampled = "level" in report.rows.fields
    own = "samples" if is_sampled else "inline_elapsed_us"
    figure = report.rows.fields.get(own)
    total = ((figure and figure.total) or 0) / (1 if is_sampled else 1000)
    bare = bool(report.columns) or any(shown.name == "program" for shown in report.listing.shown)
    is_whole = report.collection.intact and platform_of(report.collection).has_processes
    label = prose_of(report.collection).label
    exited = all(job.ended for job in report.collection.jobs)

    def named(row: Row, subject: str) -> Label:
        if row.get("fold") and subjects[0] == "object" != subject:
            return Label("")
        if is_sampled:
            return sample_label(row, subject, hot=is_hot(row, own, total), bare=bare, nested=report.listing.is_nested)
        # Open frames are normal after `exit` or a worker's `os._exit`, and in a busy service when a session ends.
        if is_whole and "calls" in row and (exited or (row.get("unfinished") or 0) < (row["calls"] or 0)):
            row = {**row, "unfinished": 0}
        return label(row, subject, hot=is_hot(row, own, total), bare=bare)

    def title_of(subject: str) -> str:
        return report.listing.object_title if subject == "object" else subject

    def column(shown: TableColumn) -> GridColumn:
        if shown.name == BAR:
            return GridColumn("█CPU ░wait", _sample_bars(report, rows, page), False, shown.priority, _BAR_WIDTH)
        if shown.name == CAUSE:
            return _main_causes(report, rows, shown, page)
        if shown.name not in subjects:
            return _plain(report, rows, shown, page)
        labels = [named(row, shown.name) for row in rows]
        return GridColumn(title_of(shown.name), [], False, labels=labels if bare else disambiguated(labels))

    if report.columns:
        columns = [column(TableColumn(name, name)) for name in dict.fromkeys([*report.columns, subjects[0]])]
    else:
        wanted = [shown for shown in _default_columns(report, rows) if bars or shown.name != BAR or not shown.priority]
        wanted += [TableColumn(name, name) for name in subjects if all(name != shown.name for shown in wanted)]
        columns = [column(shown) for shown in wanted]
        if bars and report.listing.has_shares and any(row["percent"] for row in rows):
            title, texts = _share_bars(report, rows, page)
            priority = Priority.LOW if "source" in subjects else Priority.MEDIUM
            columns.insert(1, GridColumn(title, texts, False, priority, _BAR_WIDTH))
    if report.listing.is_source:
        columns[-1].labels = [replace(entry, is_listed=True) for entry in columns[-1].labels]
    return _fitted(columns, [row.get("depth", 0) for row in rows], page, title_of(subjects[0]))


def _default_columns(report: Report, rows: list[Row]) -> list[TableColumn]:
    wanted = [*[TableColumn("percent", "%")] * report.listing.has_shares, *report.listing.shown]
    if all(shown.name != report.ranked_by for shown in wanted):
        wanted.insert(1, TableColumn(report.ranked_by, report.ranked_by.removesuffix("_us")))
    if margin := margin_column(report):
        wanted.insert(
            [shown.name for shown in wanted].index(report.ranked_by) + 1, TableColumn(margin, "±", Priority.HIGH)
        )
    return [
        TableColumn(shown.name, shown.title) if shown.name == report.ranked_by else shown
        for shown in wanted
        if shown.name in (report.ranked_by, BAR, *report.listing.subjects) or _has_values(report, rows, shown)
    ]


def _has_values(report: Report, rows: list[Row], shown: TableColumn) -> bool:
    if shown.name == CAUSE:
        return any(row[name] for name in report.listing.causes.values() for row in rows)
    return any(row[shown.name] if shown.hide_if_empty else row[shown.name] is not None for row in rows)


def _main_causes(report: Report, rows: list[Row], shown: TableColumn, page: Page) -> GridColumn:
    """A `+` says that other causes have much of the wait too."""
    texts = []
    for row in rows:
        waits = {cause: row[name] or 0 for cause, name in report.listing.causes.items()}
        main, whole = max(waits, key=waits.__getitem__), sum(waits.values())
        texts.append(main + "+" * (waits[main] < _MOST_OF_WAIT * whole) if whole else "")
    painted = [page.paint(text, DIM if row.get("fold") else "") for text, row in zip(texts, rows, strict=True)]
    return GridColumn(shown.title, painted, False, shown.priority, max(map(len, (shown.title, *texts))))


def _plain(report: Report, rows: list[Row], shown: TableColumn, page: Page) -> GridColumn:
    column = report.rows.fields[shown.name]
    values = [row[shown.name] for row in rows]
    is_number = not any(isinstance(value, str) for value in values)
    faint = (column.total or 0) * _FAINT / 1000 if column.unit is Unit.NANOSECONDS else 0
    texts, styles = [], []
    for row, value in zip(rows, values, strict=True):
        if report.listing.is_source and not value:
            text = "-" if shown.name == "line" else ""
        elif shown.name == "line" and report.parts:
            text = listed_line(row, report.parts[0].heading)
        elif value is None:
            text = "" if row.get("fold") else "-"
        elif shown.name in MARGIN_OF.values() and not (report.columns or is_notable(row, shown.name)):
            text = ""
        elif column.is_percentage:
            text = units.percent(value)
        elif column.is_address:
            text = f"{value:#x}"
        elif column.unit is not None:
            text = units.amount(value, column.unit) if value else "0"
            text = "~" * is_marked(row, shown.name) + text
        else:
            widest = page.width // 2 if report.columns or shown.is_sentence else _WIDEST_TEXT
            is_code = shown.name in (
                "charged_through",
                "holder",
            )  # The row lacks its kind, and only native names are long.
            whole = language_of(SymbolKind.NATIVE).short_name(value) if is_code else str(value)
            text = clip(printable(whole), widest, keep_end=True)
        texts.append(text)
        styles.append(DIM if row.get("fold") or value is None or (column.unit and value <= faint) else "")
    width = max(cells(text) for text in (shown.title, *texts))
    painted = [page.paint(text, style) for text, style in zip(texts, styles, strict=True)]
    return GridColumn(shown.title, painted, is_number, shown.priority, width)


def _fitted(columns: list[GridColumn], depths: list[int], page: Page, first_subject: str) -> list[GridColumn]:
    """Keeps columns in order of priority while the names still fit, then gives the names the remaining width."""
    named = [column for column in columns if column.labels]
    main = next(column for column in named if column.title == first_subject)
    guides = tree_guides(depths, max(8, page.width // 5))

    def widths(column: GridColumn, comfortable: bool) -> list[int]:
        indents = map(len, guides) if column is main else [0] * len(guides)
        wanted = (entry.comfortable if comfortable else entry.least for entry in column.labels)
        return sorted([len(column.title), *(a + b for a, b in zip(indents, wanted, strict=True))])

    least = [widths(column, False)[-1] for column in named]
    comfortable = [widths(column, True) for column in named]
    narrowest = [min(width, _NARROWEST_NAME) for width in least]
    usual = max(sum(least), sum(ranked[len(ranked) * 3 // 4] for ranked in comfortable))
    has_text = any(column.labels[0].is_text for column in named)
    high, medium = (
        (page.width * 5 // 9, page.width * 5 // 8) if has_text else (page.width * 3 // 8, page.width * 2 // 5)
    )
    reserved = {
        Priority.HIGH: min(sum(least), high),
        Priority.MEDIUM: min(usual, medium),
        Priority.LOW: sum(ranked[-1] for ranked in comfortable),
    }
    if page.for_print:
        reserved = dict.fromkeys(reserved, min(sum(least), high if has_text else page.width // 5))
    room = page.width - GAP * (len(named) - 1)
    kept = set(named)
    for column in sorted((column for column in columns if not column.labels), key=lambda column: column.priority):
        left = room - column.width - GAP
        if column.priority is Priority.ALWAYS or left >= max(reserved[column.priority], sum(narrowest)):
            room = left
            kept.add(column)

    floors, wishes = (least, [ranked[-1] for ranked in comfortable]) if room >= sum(least) else (narrowest, least)
    whole_names = [narrowest[n] if column.labels[0].is_text else least[n] for n, column in enumerate(named)]
    if sum(whole_names) <= room < sum(least):  # A name with its line says more than the end of that line's text.
        floors = whole_names
    extras = [wish - floor + 1 for wish, floor in zip(wishes, floors, strict=True)]
    for column, floor, extra in zip(named, floors, extras, strict=True):
        column.width = floor + max(0, room - sum(floors)) * extra // sum(extras)
        indents = tree_guides(depths, max(4, column.width // 2)) if column is main else [""] * len(depths)
        column.texts = [
            page.paint(indent, DIM) + entry.fitted(column.width - len(indent), page)
            for indent, entry in zip(indents, column.labels, strict=True)
        ]
    return [column for column in columns if column in kept]


def _share_bars(report: Report, rows: list[Row], page: Page) -> tuple[str, list[str]]:
    """A title, and a bar for each percentage. One of elapsed time is split into its CPU and its wait."""
    ranked_by = report.ranked_by
    wait = ranked_by.replace("elapsed", "wait")
    is_split = wait != ranked_by and wait in report.rows.fields and wait not in report.listing.unmeasured
    texts = []
    for row in rows:
        share = min(row["percent"] or 0, 100) / 100
        length = round(share * _BAR_WIDTH)
        waiting = min(length, round(length * (row[wait] or 0) / row[ranked_by])) if is_split and length else 0
        texts.append(_bar(length - waiting, waiting, share, page))
    return "█CPU ░wait" if is_split else "", texts


def _sample_bars(report: Report, rows: list[Row], page: Page) -> list[str]:
    """CPU fills the bar at 100%. Wait follows on the same scale, or on its own if there is more of it in all: many idle
    threads must not shrink the bars of the busy one."""
    cpu, wait = report.listing.bar or ("", "")
    cpu_total = report.rows.fields[cpu].total or 1
    wait_total = max(cpu_total, report.rows.fields[wait].total or 0)
    texts = []
    for row in rows:
        busy, idle = (row[cpu] or 0) / cpu_total, (row[wait] or 0) / wait_total
        scale = _BAR_WIDTH / max(1, busy + idle)
        length = round(busy * scale)
        texts.append(_bar(length, min(round(idle * scale), _BAR_WIDTH - length), busy + idle, page))
    return texts


def _bar(busy: int, waiting: int, share: float, page: Page) -> str:
    bar = page.paint("█" * busy, CYAN) + page.paint("░" * waiting, YELLOW)
    return bar or (page.paint("▏", DIM) if share >= _VISIBLE else "")
