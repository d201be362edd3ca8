"""What declares a subtype of record, and the sections that all tables with figures share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pex.model.metrics import PATH_LABELS, Label, Metric
from pex.records.schema.kinds import Number, Text
from pex.records.schema.layout import Field, Layout


@dataclass(frozen=True, eq=False)
class Subtype:
    number: int
    name: str
    purpose: str
    sections: tuple[Layout, ...]
    """In the order of their triplets."""
    metrics: Mapping[str, tuple[Metric | Label, ...]] = field(default_factory=dict)
    """For a table with FIGURES: the prefixes of its stored names, and the metrics or labels that each may have."""
    unstored: int = 0
    """The figure that takes no entry: 0 where whole columns are measured, NONE where each row has its own metrics."""

    @property
    def figure_names(self) -> dict[str, tuple[str, str]]:
        """The prefix and the metric that each stored name stands for."""
        return {
            f"{attribute}.{metric.name}": (attribute, metric.name)
            for attribute, metrics in self.metrics.items()
            for metric in metrics
        }


def subtypes_in(names: Mapping[str, object]) -> list[Subtype]:
    """Those that a module has declared so far, which it does in the order of the file."""
    return [each for each in names.values() if isinstance(each, Subtype)]


def _figure(name: str, size: int) -> Layout:
    return Layout(
        name,
        Field("row", Number(2), "An entry of this record's first section, counted from 0."),
        Field("column", Number(2), "An entry of this record's column section, counted from 0."),
        Field("value", Number(size), "In the metric's unit."),
    )


# Figures are found by name, not by position, so a new metric may go anywhere in the model's tables.
COLUMN = Layout("column", Field("name", Text(), "What the column's figures measure, such as `inline.cpu`."))
SMALL_FIGURE = _figure("small figure", 4)
LARGE_FIGURE = _figure("large figure", 8)
FIGURES = (COLUMN, SMALL_FIGURE, LARGE_FIGURE)
LABELS = {"label": PATH_LABELS} if PATH_LABELS else {}
"""For `Subtype.metrics`: the labels of calls and samples are stored as figures are."""
