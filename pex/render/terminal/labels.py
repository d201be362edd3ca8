"""How a table names a row: the name, its marks, and as much of its location as there is room for."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from os.path import commonprefix

from pex.analysis.listing.rows import Row
from pex.analysis.naming.statements import shorter_forms
from pex.model.job import UNKNOWN_THREAD
from pex.render.page import BOLD, DIM, RED, Page
from pex.render.text import cells, clip, printable, wrap
from pex.runtimes.languages import OWN_LOCKS, abridged, language_of, path_lengths

_HOT_PERCENT = 10
_SHORTEST_DETAIL = 12
_WIDEST_DIFFERENCE = 24
_ENOUGH_TEXT = 30
_FOLDER = re.compile(r"^/\S*/")
_SCOPE = re.compile(r"\w+::")
_OUTER_SCOPE = re.compile(r"(…::)?\w+(?=::.*::)")


@dataclass(frozen=True)
class Label:
    name: str
    locations: tuple[str, ...] = ()
    """Ways to give the code's location, longest first."""
    detail: str = ""
    """Text that is shown in place of a location, and cut to fit."""
    marks: str = ""
    style: str = ""
    keep_end: bool = False
    """Whether the end of the name says more than its start."""
    whole: str = ""
    """For a function with a signature, the name that `name` is short for."""
    is_text: bool = False
    """Whether the name is a statement or an instruction, which may be cut short."""
    shorter: tuple[str, ...] = ()
    """Forms of such text to show if it does not fit, longest first."""
    is_listed: bool = False
    """Whether the name is a line of a source listing, which needs its full width."""

    @property
    def least(self) -> int:
        """The width that shows the name whole."""
        return (
            min(cells(self.name), _ENOUGH_TEXT)
            if self.is_text and not self.is_listed
            else cells(self.name) + cells(self.marks)
        )

    @property
    def comfortable(self) -> int:
        if self.is_text:
            return cells((self.name, *self.shorter)[-1])
        if self.locations:
            return self.least + 2 + cells(self.locations[-1])
        return self.least + (2 + min(cells(self.detail), 2 * _SHORTEST_DETAIL) if self.detail else 0)

    def fitted(self, width: int, page: Page) -> str:
        if self.is_text:
            forms = (self.name, *self.shorter)
            text = next((form for form in forms if cells(form) <= width), forms[-1])
            return "\n".join(wrap(text, width)) if page.for_print else clip(text, width)
        marks = self.marks if cells(self.marks) + min(4, cells(self.name)) <= width else ""
        name = self.name if self.least <= width else abridged(self.name)
        while self.whole and cells(name + marks) > width and (scope := _OUTER_SCOPE.match(name)):
            name = "…" + name[scope.end() :]
        name = clip(name, width - cells(marks), keep_end=self.keep_end)
        room = width - cells(name) - cells(marks) - 2
        location = next((location for location in self.locations if cells(location) <= room), "")
        if self.detail and room >= min(cells(self.detail), _SHORTEST_DETAIL):
            location = clip(self.detail, room)
        text = page.paint(name, self.style) + page.paint(marks, RED if "unfinished" in marks else DIM)
        return f"{text}  {page.paint(location, DIM)}" if location else text


def label(row: Row, subject: str, *, hot: bool = False, bare: bool = False) -> Label:
    """`bare` leaves out the location, for tables whose columns the user chose."""
    fold = row.get("fold")
    if subject == "caller":
        where = (row[f"caller_{name}"] for name in ("kind", "module", "file", "line"))
        return Label("") if fold else _code_label(row["caller"] or "-", *where, bare=bare)
    if "statement" in row and subject == "procedure" and row["kind"] is None:
        return Label("" if fold else "-", style=DIM)
    if fold == "siblings":
        return Label(f"… {row['omitted']:,} more", style=DIM)
    if fold == "chain":
        names = [label(link, subject).name for link in row["via"]] + ["…"] * (row["omitted"] > len(row["via"]))
        return Label(f"⋮ {row['omitted']:,} levels", detail=" › ".join(names), style=DIM)
    if "statement" in row and subject == "statement":
        text, *shorter = map(printable, shorter_forms(row["statement"]))
        return Label(text, is_text=True, shorter=tuple(shorter))
    if subject == "use":
        return Label(row["use"])
    if subject == "request":
        return Label(
            printable(row["request"]), marks=f" ({row['unfinished']:,} unfinished)" if row.get("unfinished") else ""
        )
    marks = row_marks({**row, "unfinished": 0} if "object" in row else row)
    if subject == "object" and row.get("lock"):
        address = "" if row["address"] is None or row["lock"] == row["object"] else f"{row['address']:#x}"
        name = row["lock"] if row["object"] in (row["lock"], *OWN_LOCKS) else f"{row['object']} {row['lock']}"
        return Label(printable(name), (address,) * bool(address), marks=" (idle)" if row["idle"] else row_marks(row))
    if subject == "object":
        address = "" if row.get("address") is None else f" {row['address']:#x}"
        return Label(printable(row["object"] or "(unnamed)") + address, marks=row_marks(row), keep_end=True)
    if row.get("kind") is None:
        return _owner_label(row, marks, bare)
    name = (
        row["procedure"] or row["module"] or row["program"] or ("(no procedure)" if row["kind"] == "unknown" else "?")
    )
    if row["kind"] in ("machinery", "folded", "other", "missed"):
        return Label(name, marks=marks, style=DIM)
    if row["kind"] in ("kernel", "unknown"):
        return Label(printable(name), marks=marks, style=BOLD if hot else "")
    named = _code_label(name, row["kind"], row["module"], row["file"], row["line"], bare=bare)
    return replace(named, marks=marks, style=BOLD if hot else "")


def disambiguated(labels: list[Label]) -> list[Label]:
    """Native functions that share a short name keep their locations on any page. If those agree too, as for
    instances of a template, each gets the arguments in which it differs."""
    namesakes = defaultdict[str, set[tuple[str, tuple[str, ...]]]](set)
    for entry in labels:
        if entry.whole:
            namesakes[entry.name].add((entry.whole, entry.locations))

    def distinct(entry: Label) -> Label:
        others = namesakes[entry.name]
        if not entry.whole or len(others) < 2:
            return entry
        if len(neighbours := [whole for whole, locations in others if locations == entry.locations]) > 1:
            same = commonprefix(neighbours)  # noqa: RUF071 - these are no paths
            start = max(0, *(same.rfind(mark) for mark in "(<"))
            difference = clip(printable(_SCOPE.sub("", entry.whole[start:])), _WIDEST_DIFFERENCE)
            return replace(entry, marks=f" {difference}{entry.marks}")
        return replace(entry, marks="  ".join([entry.marks, *entry.locations[-1:]]), locations=())

    return [distinct(entry) for entry in labels]


def _code_label(
    name: str, kind: str | None, module: str | None, file: str | None, line: int | None, *, bare: bool
) -> Label:
    language = language_of(kind)
    if module and name in language.loaders:
        return Label(f"{name} {printable(module)}")
    if module and name in language.module_bodies:
        script = _locations(file, None, module)[0] if language.is_script(module) else printable(module)
        return Label(f"{name} {script}", keep_end=True)
    locations = _locations(file, line, module) if not bare and language.has_location(name, module, file) else ()
    return Label(printable(language.short_name(name)), locations, keep_end=True, whole=name * language.has_signatures)


def is_hot(row: Row, column: str, total: float) -> bool:
    return (row.get(column) or 0) * 100 >= _HOT_PERCENT * total > 0


def row_marks(row: Row) -> str:
    marks = {" ↻": row.get("recursive"), " (unfinished)": row.get("unfinished"), " +": row.get("closed")}
    return "".join(mark for mark, applies in marks.items() if applies)


def origin_label(row: Row) -> str:
    """Where and when a row of a merged collection was collected."""
    return f"on {printable(row['host'])}, {datetime.fromisoformat(row['started']):%Y-%m-%d %H:%M}"


def thread_label(name: str, tid: int | None) -> str:
    without_id = "?" if name == UNKNOWN_THREAD else "pooled"
    return f"{printable(name)} [{without_id if tid is None else tid}]"


def _owner_label(row: Row, marks: str, bare: bool) -> Label:
    if row["pid"] is None and row["thread"] is None and row.get("host") is not None:
        if row["collection"] is None:
            return Label(printable(row["host"]), marks=marks)
        where = (origin_label(row), f"on {printable(row['host'])}")
        return Label(printable(row["collection"]), () if bare else where, marks=marks, keep_end=True)
    if row["pid"] is None:
        return Label("(merged jobs)", marks=marks, style=DIM)
    job = f"{printable(row['job'])} [{row['pid']}]"
    if row.get("host") is not None and "command" not in row:  # The task report has a column for the host.
        job += f" on {printable(row['host'])}"
    if row["thread"] is None:
        command = "" if bare or row.get("command") in (None, row["job"]) else printable(row["command"])
        return Label(job, detail=_FOLDER.sub("", command), marks=marks, keep_end=True)
    thread = thread_label(row["thread"], row["tid"])
    return Label(thread, () if bare else (f"in {job}",), marks=marks, keep_end=True)


def _locations(file: str | None, line: int | None, module: str | None) -> tuple[str, ...]:
    """The file's path from its top package down, then with ever fewer folders."""
    suffix = f":{line}" if line else ""
    if not file or not (lengths := path_lengths(file, module or "")):
        return (printable(module) + suffix,) if module else ()
    parts = printable(file).split("/")
    return tuple("/".join(parts[-count:]) + suffix for count in lengths)
