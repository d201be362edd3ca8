"""The requests report: a row for each name, with its latency and all that was done for it."""

import shlex
from collections import Counter
from dataclasses import replace

import numpy as np

from pex.analysis.listing.code import Code
from pex.analysis.listing.listing import Listing, Priority, Report, TableColumn
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.analysis.services.overlap import counted_once, main_cause
from pex.analysis.services.sql import sql_calls
from pex.analysis.stacks.calls import select_calls
from pex.analysis.stacks.figures import shown_owner
from pex.analysis.stacks.flat import flat_rows
from pex.analysis.stacks.latency import latency_fields, shown_latencies
from pex.analysis.stacks.requests import chosen_symbols, request_symbols
from pex.analysis.stacks.totals import Totals
from pex.model.collection import Collection
from pex.model.columns import Column, sum_by
from pex.model.latencies import Entry
from pex.model.metrics import AWAIT, CPU, PROCEDURE_METRICS, WAIT, Unit


def requests_listing(collection: Collection, query: Query) -> Listing:
    by = (*filter(None, [query.owner]), "procedure")
    calls = select_calls(collection, replace(query, type="requests", view=None, by=by, match=(), unfolded=True))
    calls.selected = request_symbols(collection.symbols)
    if query.match:
        calls.selected &= chosen_symbols(collection.symbols, query.match)
    if query.requests:
        calls.selected &= chosen_symbols(collection.symbols, query.requests)
    calls.stacks = counted_once(collection, calls.stacks)
    rows = flat_rows(calls)
    names = request_names([calls.codes.entries[code] for code in rows.code.tolist()])
    fields = {"request": Field.of(names), **calls.owners.fields(rows.owner), **_figures(rows.totals)}
    sql = fields["sql_calls"] = sql_calls(collection, calls, rows.code, rows.owner)
    served = fields["calls"].values
    fields["mean_sql_calls"] = Field(
        (sql.values + served // 2) // np.maximum(served, 1),
        Unit.COUNT,
        (served > 0) & collection.has_sql,
        is_descending=True,
    )
    is_timed = bool(fields["latency_us"].total)
    return Listing(
        title="Requests",
        noun="request",
        fields=fields,
        default_sort="latency_us" if is_timed else "elapsed_us",
        subjects=("request",),
        shown=[
            TableColumn("latency_us", "total", Priority.MEDIUM),
            TableColumn("calls", "calls"),
            *shown_latencies(Priority.ALWAYS),
            TableColumn("mean_cpu_us", "CPU", Priority.HIGH),
            TableColumn("mean_wait_us", "wait", Priority.HIGH, hide_if_empty=True),
            TableColumn("mean_await_us", "await", Priority.HIGH, hide_if_empty=True),
            TableColumn("mean_sql_calls", "SQL", Priority.HIGH, hide_if_empty=True),
            TableColumn("cause", "mostly", Priority.MEDIUM),
            *(shown_owner(calls.owners) if query.owner or calls.owners.several else []),
        ],
        additive=("calls", "unfinished", "latency_us", "sql_calls", *(metric.column for metric in PROCEDURE_METRICS)),
        urgent=fields["unfinished"].values > 0,
        meanings={"latency_us": "in requests. CPU, wait, await and SQL calls are those of a mean request"},
        warnings=[f"No request matches {' or '.join(query.match)}."] * bool(query.match and not names),
        if_empty="No request was seen.",
    )


def request_names(codes: list[Code]) -> list[str]:
    """Procedures of one name are told apart by their modules."""
    namesakes = Counter(code.procedure for code in set(codes))
    return [f"{code.procedure}{f' ({code.module})' * (namesakes[code.procedure] > 1)}" for code in codes]


def _figures(totals: Totals) -> Fields:
    calls, whole, latencies = totals.own["calls"], totals.cumulative, totals.latencies
    count = latencies.count * (latencies.kind == Entry.TIMED)
    timed = sum_by(latencies.row, count, len(calls))
    latency = sum_by(latencies.row, count * ((latencies.shortest_ns + latencies.longest_ns) // 2), len(calls))

    lacks_calls = np.bincount(latencies.row[latencies.kind == Entry.BOUND], minlength=len(calls)) > 0
    unfinished = np.where(lacks_calls, totals.own["unfinished"], np.maximum(calls - timed, 0))

    def mean(total: Column | None, number: Column) -> Field:
        if total is None:
            return Field.absent(len(calls), Unit.NANOSECONDS)
        return Field(total // np.maximum(number, 1), Unit.NANOSECONDS, number > 0, is_descending=True)

    return {
        "calls": Field(calls, Unit.COUNT, total=int(calls.sum())),
        "unfinished": Field(unfinished, Unit.COUNT, is_descending=True),
        "latency_us": Field(latency, Unit.NANOSECONDS, timed > 0, total=int(latency.sum())),
        "mean_us": mean(latency, timed),
        **latency_fields(latencies, calls - unfinished),
        **{
            metric.column: Field(whole[metric.name], metric.unit, total=int(whole[metric.name].sum()))
            if metric.name in whole
            else Field.absent(len(calls), metric.unit)
            for metric in PROCEDURE_METRICS
        },
        **{f"mean_{metric.column}": mean(whole.get(metric.name), calls) for metric in (CPU, WAIT, AWAIT)},
        "cause": main_cause(whole, len(calls)),
    }


def requests_suggestions(report: Report, query: Query) -> list[str]:
    names = [name for name in report.rows.column("request") if name]
    if not names or query.requests:
        return []
    return [
        f"--request {shlex.quote(names[0])}",
        *["--type requests --sort p99"] * (not (query.sort or report.collection.profile)),
    ]
