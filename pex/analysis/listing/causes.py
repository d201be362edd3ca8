"""The main cause of a row's wait, which tables show beside it."""

from collections.abc import Mapping

from pex.analysis.listing.listing import CAUSE, Priority, TableColumn
from pex.analysis.listing.rows import Fields
from pex.model.metrics import Metric


def cause_columns(fields: Fields, prefix: str, metrics: Mapping[str, Metric]) -> dict[str, str]:
    """For `Listing.causes`. It is empty unless some wait has a cause."""
    columns = {cause: prefix + metric.column for cause, metric in metrics.items()}
    return columns if any(fields[name].total for name in columns.values()) else {}


def with_cause(shown: list[TableColumn], wait: str, causes: Mapping[str, str]) -> list[TableColumn]:
    """Adds the main cause after the column `wait`, if that is shown."""
    return [
        column
        for each in shown
        for column in (each, TableColumn(CAUSE, "cause", max(each.priority, Priority.HIGH)))
        if column is each or (causes and each.name == wait)
    ]
