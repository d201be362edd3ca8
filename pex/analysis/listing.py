"""What a report type produces, a Listing of all its rows, and what formats are given, an arranged Report."""

from dataclasses import dataclass, field
from enum import IntEnum

from pex.analysis.rows import Fields, Mask, Rows
from pex.model.calls import Column
from pex.model.collection import Collection


class Need(IntEnum):
    """How hard a column holds on to its place when a table is short of width."""

    ALWAYS = 0
    HIGH = 1
    MEDIUM = 2
    LOW = 3


@dataclass(frozen=True)
class Shown:
    """A column that tables show by default."""

    name: str
    title: str
    need: Need
    hide_if_empty: bool = False
    """Leave it out if no row shown has a value other than 0."""
    is_sentence: bool = False
    """Its text is shown whole."""


@dataclass
class Listing:
    title: str
    noun: str
    """What a row is, in the singular."""
    fields: Fields
    default_sort: str
    subjects: tuple[str, ...]
    """The columns that name a row in a table."""
    shown: list[Shown]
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
    urgent: Mask | None = None
    """Rows that belong on the first screen though they are small."""
    warnings: list[str] = field(default_factory=list)
    """What is missing or uncertain in these rows. Every format passes them on."""
    notes: list[str] = field(default_factory=list)
    """Help in reading a table."""
    if_empty: str = ""
    """What a table says in place of no rows."""

    def __len__(self) -> int:
        return len(self.fields[self.default_sort].values)


@dataclass
class Report:
    collection: Collection
    listing: Listing
    rows: Rows
    """With `percent` if they have shares, and in a tree `depth`. Folded rows also have `fold`, `omitted` and `via`."""
    ranked_by: str
    """The column that `percent` is a share of."""
    columns: tuple[str, ...] = ()
    """Those that the user chose, if any."""
    omitted: int = 0
    """How many rows were left out by their size or depth."""
    gate_failed: bool = False
    more: tuple[str, ...] = ()
    """Options that would show more."""
    closing: str = ""
    """The last line of a table."""
    appendix: "Report | None" = None
    """A second, small table for a person to read."""

    @property
    def warnings(self) -> list[str]:
        return [*self.collection.warnings, *self.listing.warnings]

    @property
    def data(self) -> Rows:
        return self.rows.only(self.columns) if self.columns else self.rows
