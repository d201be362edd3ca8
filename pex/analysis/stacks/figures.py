"""The columns of figures that the reports on calls share, and which of them a table shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pex.analysis.listing.code import IMPORT_FRAMES, NO_CODE
from pex.analysis.listing.listing import Priority, TableColumn
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.analysis.stacks.margins import margin_fields
from pex.analysis.stacks.selection import Grouped
from pex.analysis.stacks.totals import grand_totals
from pex.model.collection import Collection
from pex.model.columns import Figures, Mask
from pex.model.job import Usage
from pex.model.metrics import (
    ASYNC_IO,
    BREAKDOWN_METRICS,
    OPTIONAL_METRICS,
    PROCEDURE_METRICS,
    READ_BYTES,
    SYNC_IO,
    WRITE_BYTES,
    Unit,
)
from pex.runtimes.languages import is_import_frame

INLINE = (*(f"inline_{metric.column}" for metric in PROCEDURE_METRICS), "inline_margin_us")
CUMULATIVE = (*(f"cum_{metric.column}" for metric in PROCEDURE_METRICS), "cum_margin_us")
BREAKDOWN = tuple(prefix + metric.column for prefix in ("inline_", "cum_") for metric in BREAKDOWN_METRICS)
FILE_IO = (READ_BYTES, WRITE_BYTES, SYNC_IO, ASYNC_IO)

_SOME_WAIT, _MUCH_WAIT = 0.01, 0.1
_MUCH_GC = 0.1
_MANY_BYTES = 1_000_000


def call_fields(collection: Collection, rows: Grouped) -> Fields:
    totals, own, length = grand_totals(collection), rows.totals.own, len(rows.code)
    is_called = has_cumulative = None
    if rows.view == "tree":
        is_called = (rows.code != NO_CODE) & (rows.code != IMPORT_FRAMES)
    else:
        has_cumulative = (rows.code != IMPORT_FRAMES) & (rows.totals.exact | collection.hierarchical)
    return {
        **{name: Field(own[name], Unit.COUNT, is_called, total=totals[name]) for name in ("calls", "calls_made")},
        **_metric_fields(totals, "inline_", own, length),
        **_metric_fields(totals, "cum_", rows.totals.cumulative, length, has_cumulative),
        "unfinished": Field(own["unfinished"]),
        **margin_fields(totals, "inline_", own, length, None),
        **margin_fields(totals, "cum_", rows.totals.cumulative, length, has_cumulative),
        **({} if rows.recursive is None else {"recursive": Field(rows.recursive)}),
    }


def _metric_fields(
    totals: dict[str, int], prefix: str, figures: Figures, length: int, known: Mask | None = None
) -> Fields:
    """A column for every metric, measured or not."""
    return {
        prefix + metric.column: Field(figures[metric.name], metric.unit, known, total=totals[metric.name])
        if metric.name in figures
        else Field.absent(length, metric.unit)
        for metric in (*PROCEDURE_METRICS, *(extra for extra in OPTIONAL_METRICS if extra.name in figures))
    }


def with_usage_rows(fields: Fields, usages: Sequence[Usage]) -> Fields:
    """Adds to columns of figures a row for each job or thread that has the kernel's figures and no calls."""
    metric_of = {prefix + m.column: m.name for prefix in ("inline_", "cum_") for m in PROCEDURE_METRICS}
    extended = {}
    for name, field in fields.items():
        added = Field.of_numbers([usage.get(metric_of.get(name, "")) for usage in usages], Unit.COUNT)
        known = np.ones(len(field.values), bool) if field.known is None else field.known
        extended[name] = replace(
            field,
            values=np.concatenate([field.values, added.values.astype(field.values.dtype)]),
            known=np.concatenate([known, np.asarray(added.known)]),
            total=(field.total or 0) + int(added.values.sum()) if added.values.any() else field.total,
            chance=None if field.chance is None else np.concatenate([field.chance, added.values]),
        )
    return extended


def shown_figures(
    collection: Collection, query: Query, fields: Fields, prefix: str, *, other_time: bool
) -> list[TableColumn]:
    """Elapsed time, its split if anything waited, the other elapsed time, calls, and the program's own I/O."""
    titles = {"cum_": "total", "inline_": "self"}
    other = "inline_" if prefix == "cum_" else "cum_"
    wait = (fields[f"{prefix}wait_us"].total or 0) / (fields[f"{prefix}elapsed_us"].total or 1)
    shown = [TableColumn(f"{prefix}elapsed_us", titles[prefix])]
    if wait >= _SOME_WAIT or query.match or query.unfolded:
        shown += [
            TableColumn(f"{prefix}cpu_us", "CPU", Priority.MEDIUM if wait >= _MUCH_WAIT else Priority.LOW),
            TableColumn(f"{prefix}wait_us", "wait", Priority.HIGH if wait >= _MUCH_WAIT else Priority.MEDIUM),
        ]
    if (fields[f"{prefix}gc_us"].total or 0) > _MUCH_GC * (fields[f"{prefix}cpu_us"].total or 0):
        shown.append(TableColumn(f"{prefix}gc_us", "GC", Priority.HIGH))
    if other_time:
        shown.append(TableColumn(f"{other}elapsed_us", titles[other], Priority.HIGH))
    if other_time and fields["cum_await_us"].total and not query.brief:
        shown.append(TableColumn("cum_await_us", "await", Priority.HIGH, hide_if_empty=True))
    shown.append(TableColumn("calls", "calls"))
    own = grand_totals(collection, np.array([not is_import_frame(symbol) for symbol in collection.symbols], bool))
    for metric in FILE_IO:
        if amount := own.get(metric.name):
            need = (
                Priority.LOW
                if metric.unit is Unit.COUNT
                else Priority.HIGH
                if amount >= _MANY_BYTES
                else Priority.MEDIUM
            )
            shown.append(TableColumn(prefix + metric.column, metric.title, need, hide_if_empty=True))
    return shown


def shown_owner(owners: Owners) -> list[TableColumn]:
    """The columns that say whose row it is."""
    if owners.apart is None:
        return []
    if owners.apart == "host":
        return [TableColumn("host", "host")]
    hosts = [TableColumn("host", "host")] * (len(owners.collection.hosts) > 1)
    if owners.apart == "collection":
        return [*hosts, TableColumn("collection", "collection")]
    if owners.apart == "thread":
        thread = [TableColumn("tid", "tid"), TableColumn("thread", "thread", Priority.HIGH)]
        return [*hosts, TableColumn("pid", "pid", Priority.MEDIUM), *thread]
    return [*hosts, TableColumn("pid", "pid"), TableColumn("job", "job", Priority.MEDIUM)]


def inexact_warning(collection: Collection) -> str:
    if collection.hierarchical:
        return (
            "The call tree was full, so cumulative figures over several procedures may be too low. "
            "Raise maxstg in the definition."
        )
    return (
        "A cumulative figure over several procedures needs call paths, which a flat collection lacks, "
        'so it is left empty. Collect with dtaorg = "*HIER", as CALLTREE does.'
    )
