"""What a report type produces, a Listing of all its rows, and what formats are given, an arranged Report."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from pex.analysis.listing.rows import Fields, Row, Rows
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.columns import Column, Mask
from pex.model.job import Thread
from pex.model.metrics import Unit

BAR = "(bar)"
"""In `Listing.shown`, the name of the bar that `Listing.bar` describes."""
CAUSE = "(cause)"
"""In `Listing.shown`, the name of the column that gives the largest of `Listing.causes`."""


class Priority(IntEnum):
    """A column's priority when a table is short of width."""

    ALWAYS = 0
    HIGH = 1
    MEDIUM = 2
    LOW = 3


@dataclass(frozen=True)
class TableColumn:
    """A column that tables show by default. Subjects that are not among these come last."""

    name: str
    title: str
    priority: Priority = Priority.ALWAYS
    hide_if_empty: bool = False
    """Whether to leave the column out if no row shown has a value other than 0."""
    is_sentence: bool = False
    """Whether the column's text is shown whole."""


@dataclass(frozen=True)
class Stream:
    """Rows that come in an order of their own, and may be too many to hold."""

    batches: Callable[[], Iterator[Rows]]
    kind: Literal["events", "stacks"]
    is_brief: bool
    apart: str | None = None
    """`job` or `thread`, if each one's rows come together."""
    threads: Sequence[Thread] = ()
    """The threads that may have rows."""
    is_nested: bool = False
    end_ns: int = 0
    """The time of the trace's last event."""


Word = str | int | tuple[int, Unit]
"""A part of a sentence: text, a time in nanoseconds, or an amount."""


@dataclass(frozen=True)
class Finding:
    """A likely fault, which a person reads before any table."""

    title: str
    words: tuple[Word, ...]
    option: str = ""
    """The option that shows more of it."""


@dataclass
class Listing:
    title: str
    noun: str
    """What a row is, in the singular."""
    fields: Fields
    default_sort: str
    subjects: tuple[str, ...]
    """The columns that name a row in a table."""
    shown: list[TableColumn]
    has_shares: bool = True
    """Whether rows are parts of a total, and so get the column `percent`."""
    added_up: str = ""
    """What the columns' totals are sums over, if several things ran side by side: `8 threads`."""
    thread_time: bool = False
    """Whether the total of elapsed time is that of several threads."""
    additive: tuple[str, ...] = ()
    """The columns whose sum over several rows (in a tree, over siblings) means something."""
    parent: Column | None = None
    """For a tree: each row's parent, a lower row."""
    section: Column | None = None
    """For a tree: roots with the same number stay together."""
    matched: Mask | None = None
    """For a tree: the rows that --match selects."""
    landmarks: Mask | None = None
    """For a tree: rows that are never hidden in a chain."""
    unlisted: int = 0
    """For a tree: how many more rows there are below those that are too small for the first screen."""
    default_order: Column | None = None
    """The order of a flat listing's rows where no --sort is given, if it is not that of `default_sort`."""
    urgent: Mask | None = None
    """Rows that belong on the first screen though they are small."""
    slight: Mask | None = None
    """Rows of a list that are not worth a line if it is too long for the screen."""
    warnings: list[str] = field(default_factory=list)
    """What is missing or uncertain in these rows. Every format passes them on."""
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Help in reading a table."""
    if_empty: str = ""
    """What a table says in place of no rows."""
    base: str = ""
    """The sentence that says what percentages are of, where the sort column's total does not."""
    bar: tuple[str, str] | None = None
    """The columns of CPU and of wait that a bar draws, for a listing that brings its own percentages."""
    causes: dict[str, str] = field(default_factory=dict)
    """By cause, the columns that divide the wait which a table shows."""
    unmeasured: dict[str, str] = field(default_factory=dict)
    """The columns that cannot order rows, each with a clause that gives the cause and the remedy."""
    is_nested: bool = False
    """For a tree: whether each row is a part of the one above it, and not called by it."""
    is_of_window: bool = False
    """Whether the figures are only of the time that --from and --to select."""
    is_source: bool = False
    """Whether rows are the lines of a listing, where a table leaves blank what is 0."""
    meanings: dict[str, str] = field(default_factory=dict)
    """By column, the words that follow its total: `never freed`."""
    summary: list[tuple[int, Unit, str]] = field(default_factory=list)
    """Totals for a table's heading, each with its words."""
    object_title: str = ""
    """What a table calls the column `object`."""
    companion: "Listing | None" = None
    """The same figures grouped another way, for a small second table."""
    stream: Stream | None = None
    """If there is a stream, it has the rows, and `fields` only names the columns."""

    def __len__(self) -> int:
        return len(self.fields[self.default_sort].values)


@dataclass(frozen=True)
class Part:
    """A run of a report's rows that a person gets as a table of its own."""

    heading: Row
    rows: Rows


@dataclass(frozen=True)
class Idling:
    """The waits of idle threads that a table leaves out."""

    wait_ns: int
    threads: Counter[tuple[str, str]]
    """How many threads there are of each name, less its numbers, and cause."""


@dataclass(frozen=True)
class Overview:
    """What leads the first screen."""

    findings: Sequence[Finding] = ()
    tables: "Sequence[Report]" = ()
    options: Sequence[str] = ()
    """Options that show more of the tables."""
    listing: Listing | None = None
    """It takes the place of the report's own listing and appendix."""
    appendix: "Report | None" = None
    """The second table, below `listing`."""
    rows: int | None = None
    """How many rows of `listing` to show, if not a whole screen."""


@dataclass
class Report:
    collection: Collection
    listing: Listing
    rows: Rows
    """The rows, with `percent` if they have shares and `depth` in a tree. Folds add `fold`, `omitted`, `via`."""
    ranked_by: str
    """The column that `percent` is a share of."""
    columns: tuple[str, ...] = ()
    """The columns that the user chose, if any."""
    omitted: int = 0
    """How many rows were left out by their size or depth."""
    idling: Idling | None = None
    """The waits that were set apart, and are in no figure."""
    gate_failed: bool = False
    more: tuple[str, ...] = ()
    """Options that would show more."""
    closing: str = ""
    """The last line of a table."""
    findings: list[Finding] = field(default_factory=list)
    preface: "list[Report]" = field(default_factory=list)
    """Small tables that a person gets before this one."""
    appendix: "Report | None" = None
    """A second, small table for a person to read."""
    parts: list[Part] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """The collection's, and then the listing's."""

    @property
    def data(self) -> Rows:
        return self.rows.only(self.columns) if self.columns else self.rows

    def batches(self) -> Iterator[Rows]:
        """All the data, also of a stream."""
        for rows in self.listing.stream.batches() if self.listing.stream else [self.rows]:
            yield rows.only(self.columns) if self.columns else rows


@dataclass(frozen=True)
class ReportType:
    """One value of --type. The members after `accepts` add to a table for a person."""

    listing: Callable[[Collection, Query], Listing]
    accepts: tuple[str, ...]
    """Which of `Query.choices` it can serve."""
    suggestions: Callable[[Report, Query], list[str]] = lambda _report, _query: []
    """Options that would show the same data another way."""
    appendix: Callable[[Report, Query], Report | None] = lambda _report, _query: None
    """The second table of the first screen."""
    closing: Callable[[Report], str] = lambda _report: ""
    overview: Callable[[Collection, Query], Overview] = lambda _collection, _query: Overview()
    layouts: Mapping[str, Callable[[Collection, Query], Report]] = field(default_factory=dict)
    """By option, the reports that are no single table of `listing`."""
    has_usual_suggestions: bool = True
    """Whether options such as --top and --match are offered beside `suggestions`."""
    ranks_waits: bool = False
    """Whether the waits of idle threads could crowd out the other rows."""
