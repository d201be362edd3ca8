"""The sql report: a row for each statement and caller, and the statements that a request repeats."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from pex.analysis.listing.code import NO_CODE, Codes, caller_fields
from pex.analysis.listing.listing import Finding, Listing, Priority, Report, TableColumn
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Field
from pex.analysis.naming.own_code import located
from pex.analysis.naming.statements import shorter_forms
from pex.analysis.query.query import Query
from pex.analysis.stacks.figures import shown_owner
from pex.analysis.stacks.requests import chosen_symbols, request_warnings
from pex.analysis.stacks.selection import StackSelection
from pex.model.collection import Collection
from pex.model.columns import NONE, Column
from pex.model.errors import PexError
from pex.model.metrics import Unit
from pex.model.patterns import matches
from pex.model.sql import OTHER_STATEMENTS, Executions

MANY_REPEATS = 10
"""A statement that one request runs so often from one caller is pointed out."""
_HOUSEKEEPING = re.compile(
    r"(BEGIN|START|COMMIT|END|ROLLBACK|SAVEPOINT|RELEASE|SET|RESET|DISCARD|DEALLOCATE|CLOSE|UNLISTEN|PRAGMA)\b"
    r"|SELECT (\?|pg_advisory_unlock_all\(\))$",
    re.IGNORECASE,
)
"""What drivers and pools send around the program's queries. It is repeated only because those are."""
_MOST_POINTED_OUT, _WIDEST_STATEMENT = 3, 100


def sql_listing(collection: Collection, query: Query) -> Listing:
    if not collection.has_sql:
        raise PexError(
            f"--type sql needs statements, and {collection.name} did not time them. "
            "Collect with sql = true in the definition, as SERVICE has."
        )
    has_callers = query.level != "statement"
    codes = Codes.of(collection, replace(query, unfolded=True) if has_callers else Query(match=query.match))
    owners, code_of = Owners.of(collection, query), [*codes.of_symbol.tolist(), NO_CODE]
    chosen = [
        row for row in _with_preparations_moved(in_requests(collection, query)) if _is_selected(row, query, codes)
    ]
    requests = [*(symbol.procedure for symbol in collection.symbols), None]
    sums = _grouped(
        chosen, lambda row: (code_of[row.caller] if has_callers else NO_CODE, int(owners.of_thread[row.thread]))
    )
    rows, (code, owner) = list(sums.values()), np.array([key[1] for key in sums], np.int64).reshape(-1, 2).T

    def column(read: Callable[[Executions], int | None], unit: Unit) -> Field:
        return Field.of_numbers([read(row) for row in rows], unit)

    named = codes.fields(code)
    fields = {
        "statement": Field.of([row.statement for row in rows]),
        **named,
        "caller": caller_fields(named)["caller"],
        **owners.fields(owner),
        "calls": column(lambda row: row.calls, Unit.COUNT).with_total(),
        "elapsed_us": column(lambda row: row.elapsed_ns, Unit.NANOSECONDS).with_total(),
        "mean_us": column(_mean_ns, Unit.NANOSECONDS),
        "max_us": column(lambda row: row.longest_ns if row.calls > row.unfinished else None, Unit.NANOSECONDS),
        "repeats": column(lambda row: row.most_in_request or None, Unit.COUNT),
        "request": Field.of([requests[row.request] if row.most_in_request else None for row in rows]),
        "unfinished": column(lambda row: row.unfinished, Unit.COUNT).with_total(),
    }
    fields |= {name: replace(fields[name], is_descending=True) for name in ("mean_us", "max_us", "repeats")}
    return Listing(
        title=f"SQL by {' and '.join(filter(None, ('statement', codes.level * has_callers, query.owner)))}",
        noun="statement",
        fields=fields,
        default_sort="elapsed_us",
        subjects=("statement", *["procedure"] * has_callers),
        shown=[
            TableColumn("elapsed_us", "time"),
            TableColumn("calls", "calls"),
            TableColumn("max_us", "max", Priority.HIGH),
            TableColumn("repeats", "repeats", Priority.HIGH, hide_if_empty=True),
            *shown_owner(owners),
            *[TableColumn("procedure", "caller")] * has_callers,
        ],
        additive=("calls", "elapsed_us", "unfinished"),
        urgent=np.array([_is_repeated(row) or row.unfinished > 0 for row in rows], bool),
        warnings=[f"No statement or caller matches {' or '.join(query.match)}."] * bool(query.match and not rows)
        + request_warnings(collection, query),
        findings=repeated_statements(collection, chosen),
        notes=_notes(chosen),
        if_empty="No SQL statement was seen.",
        meanings={"elapsed_us": "in statements"},
    )


def in_requests(collection: Collection, query: Query) -> list[Executions]:
    """Those that --request leaves."""
    is_chosen = [*chosen_symbols(collection.symbols, query.requests), False]
    return [row for row in collection.sql if not query.requests or is_chosen[row.request]]


def sql_calls(collection: Collection, calls: StackSelection, code: Column, owner: Column) -> Field:
    """How many statements the requests of these codes and owners ran."""
    if not collection.has_sql:
        return Field.absent(len(code), Unit.COUNT)
    sums = Counter[tuple[int, int]]()
    for row in collection.sql:
        if row.request != NONE:
            sums[calls.codes.of_symbol[row.request], calls.owners.of_thread[row.thread]] += row.calls
    column = np.array([sums[key] for key in zip(code.tolist(), owner.tolist(), strict=True)], np.int64)
    return Field(column, Unit.COUNT, total=int(column.sum()))


def sql_suggestions(report: Report, query: Query) -> list[str]:
    options = ["--sort calls"] * (not query.sort) + ["--by statement"] * (not query.level)
    return options if len(report.rows) > 1 else []


def repeated_statements(collection: Collection, rows: Iterable[Executions]) -> list[Finding]:
    """The costliest of the statements that a request ran many times."""
    sums = _grouped(rows, lambda row: (row.caller, row.request))
    found = sorted((row for row in sums.values() if _is_repeated(row)), key=lambda row: -row.elapsed_ns)
    more = len(found) - _MOST_POINTED_OUT
    return [
        *(_pointed_out(collection, row) for row in found[:_MOST_POINTED_OUT]),
        *[Finding("N+1", (f"--type sql --sort repeats has {more:,} more like these.",))] * (more > 0),
    ]


def _is_repeated(row: Executions) -> bool:
    is_frequent = row.most_in_request >= MANY_REPEATS and row.request != NONE
    return is_frequent and not all(map(_HOUSEKEEPING.match, row.statement.split("; ")))


def _pointed_out(collection: Collection, row: Executions) -> Finding:
    forms = shorter_forms(row.statement)
    text = next((form for form in forms if len(form) <= _WIDEST_STATEMENT), forms[-1][:_WIDEST_STATEMENT] + "…")
    caller = "" if row.caller == NONE else f" from {located(collection.symbols[row.caller])}"
    request = collection.symbols[row.request].procedure
    words = f"{request} repeats a statement{caller}, up to {row.most_in_request:,} times in one request: {text}"
    return Finding("N+1", (words,), "--type sql")


def _notes(rows: list[Executions]) -> list[str]:
    notes = {
        "repeats is the most calls in one request.": any(row.most_in_request for row in rows),
        "A call that was unfinished at the end is counted, and its time is not.": any(row.unfinished for row in rows),
        f"{OTHER_STATEMENTS} came after a job had too many to name.": any(
            row.statement == OTHER_STATEMENTS for row in rows
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _with_preparations_moved(rows: list[Executions]) -> list[Executions]:
    """The time of a procedure that only prepared a statement goes to the one that ran it most."""
    runners = {(row.statement, row.caller) for row in rows if row.calls}
    busiest = {row.statement: row.caller for row in sorted(rows, key=lambda row: row.calls)}
    return [
        row if (row.statement, row.caller) in runners else replace(row, caller=busiest[row.statement]) for row in rows
    ]


def _is_selected(row: Executions, query: Query, codes: Codes) -> bool:
    is_callers = row.caller != NONE and codes.selected[row.caller]
    return bool(not query.match or is_callers or any(matches(pattern, row.statement) for pattern in query.match))


def _grouped(
    rows: Iterable[Executions], key_of: Callable[[Executions], tuple[object, ...]]
) -> dict[tuple[str, tuple[object, ...]], Executions]:
    """The sums by statement and key. Each names the request that repeated it most."""
    sums: dict[tuple[str, tuple[object, ...]], Executions] = {}
    for row in rows:
        key = row.statement, key_of(row)
        sums[key] = sums[key].plus(row) if key in sums else row
    return sums


def _mean_ns(row: Executions) -> int | None:
    return row.elapsed_ns // (row.calls - row.unfinished) if row.calls > row.unfinished else None
