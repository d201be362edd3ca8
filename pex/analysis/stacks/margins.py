"""The margins of error of counted calls' times, and which of those times are estimates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pex.analysis.listing.listing import Report
from pex.analysis.listing.rows import Field, Fields, Row
from pex.model.columns import Figures, Mask
from pex.model.metrics import CPU, CPU_BIAS, CPU_VARIANCE, ELAPSED, Unit

MARGIN_OF = {
    prefix + metric.column: f"{prefix}margin_us" for prefix in ("inline_", "cum_") for metric in (ELAPSED, CPU)
}
"""The column with each time's margin. Wait is measured, so elapsed time has the margin of its CPU time."""
NEGLIGIBLE = 0.02
"""A time whose margin is no more than this share of it counts as measured."""
_VISIBLE = 0.005
"""A table has a column of margins if one of them is over this share of the total."""
DEVIATIONS = 2


def is_estimate(time: Any, margin: Any) -> Any:
    """For numbers or columns."""
    return margin > NEGLIGIBLE * time


def is_marked(row: Row, column: str) -> bool:
    """Whether this cell of a report holds an estimate."""
    margin = row.get(MARGIN_OF.get(column, ""))
    return bool(margin and is_estimate(row[column], margin))


def is_notable(row: Row, margin: str) -> bool:
    """Whether the margin in this column makes the row's CPU time an estimate."""
    return is_marked(row, margin.replace("margin", "cpu"))


def margin_column(report: Report) -> str:
    """The column with the margins of the ranking figure, if a table should show it."""
    rows, name = report.rows, MARGIN_OF.get(report.ranked_by, "")
    least = _VISIBLE * (rows.fields[report.ranked_by].total or 0) / 1000
    return name if name and any(is_notable(row, name) and row[name] > least for row in rows) else ""


def total_margin(totals: Mapping[str, int]) -> int | None:
    """In nanoseconds. None if the collection has no margins."""
    return totals[CPU_BIAS.name] + int(_chance(totals)) if CPU_BIAS.name in totals else None


def margin_fields(totals: Mapping[str, int], prefix: str, figures: Figures, length: int, known: Mask | None) -> Fields:
    if CPU_BIAS.name in figures:
        chance = _chance(figures)
        margin = Field(
            figures[CPU_BIAS.name] + chance, Unit.NANOSECONDS, known, total=total_margin(totals), chance=chance
        )
        estimated = is_estimate(figures[CPU.name], margin.values)
    else:
        margin, estimated = Field.absent(length, Unit.NANOSECONDS), np.zeros(length, bool)
    return {f"{prefix}margin_us": margin, f"{prefix}estimated": Field(estimated, known=margin.known)}


def _chance(figures: Mapping[str, Any]) -> Any:
    return (DEVIATIONS * 1000 * np.sqrt(figures[CPU_VARIANCE.name])).astype(np.int64)
