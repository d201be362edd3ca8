"""The report of --slowest: the call tree of each of the slowest requests."""

from dataclasses import replace

import numpy as np

from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.code import Codes
from pex.analysis.listing.listing import CAUSE, Listing, Part, Priority, Report, TableColumn
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Field, Fields, Row, Rows
from pex.analysis.naming.own_code import application_symbols, symbols_where
from pex.analysis.query.query import Query
from pex.analysis.services.overlap import slowest_counted_once
from pex.analysis.stacks.latency import latency_fields
from pex.analysis.stacks.requests import chosen_symbols, has_requests
from pex.analysis.tasks.frames import task_starts
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask, group_ids, sum_by
from pex.model.dissolving import dissolved
from pex.model.errors import PexError
from pex.model.forest import Walk, nearest, of_parent, over_subtrees
from pex.model.latencies import Latencies
from pex.model.metrics import AWAIT, CALLS, ELAPSED, STARTS_TASK, WAIT_CAUSES, Unit
from pex.model.slowest import IS_FIRST, KEPT, LATENCY, METRICS, STARTED, ranked, root_of
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol, SymbolKind

_NAMES_ON_SCREEN, _LINES_IN_TREE, _STATEMENTS_SHOWN = 5, 14, 4
_SMALL_PERCENT, _LONG_SHARE = 2, 0.1
_ACCEPTS = {"--slowest", "--request", "--tree", "--depth", "--min-percent"}
_FOLDED = "Most frames of libraries are left out. --all has them."
_NOTE = (
    "A total has the call's awaits, and not the tasks that it started. Waits, awaits and SQL are exact. The CPU time "
    "of a call under 40 µs is in its caller's row. What a request lacks to 100% is mostly the hooks' cost."
)


def slowest_report(collection: Collection, query: Query) -> Report:
    """A program gets one forest. A person gets a table for each request, and one of its statements."""
    collection = replace(collection, slowest=slowest_counted_once(collection))
    if query.folds:
        collection = replace(collection, slowest=_without_frameworks(collection))
    table, query = collection.slowest, replace(query, view=None)
    roots, rank = ranked(table)
    chosen = chosen_symbols(collection.symbols, query.requests or ("*",))
    longest = table[LATENCY.name][roots][np.arange(len(roots)) - rank]
    is_wanted = (rank < (query.slowest or 0)) & chosen[table.location[roots]]
    order = np.flatnonzero(is_wanted)[np.argsort(-longest[is_wanted], kind="stable")]
    roots, rank = roots[order], rank[order]
    names = np.cumsum(rank == 0)
    left_out = max(0, int(names.max(initial=0)) - _NAMES_ON_SCREEN) if query.folds and not query.requests else 0
    roots = roots[names <= names.max(initial=0) - left_out]

    forest = _Forest(collection, query)
    is_listed = np.isin(forest.root, roots)
    whole = forest.listing(np.flatnonzero(is_listed))
    section = np.zeros(len(table), np.int64)
    section[roots] = np.arange(len(roots))
    whole.section = section[forest.root[is_listed]]
    report = arrange(
        collection, whole, replace(query, screen=None, top=None, min_percent=None) if query.screen else query
    )
    if query.screen is not None:
        report.parts = [part for root in roots.tolist() for part in forest.parts(root)]
        whole.notes += [f"The requests of {left_out:,} more names were quicker: see --request."] * bool(left_out)
        report.more = (f"--slowest {query.slowest} --top 50", "--request PATTERN --slowest 3", "--type requests")
    share = np.round(100 * whole.fields["cum_time_us"].values / np.maximum(whole.fields["latency_us"].values, 1), 4)
    report.rows.fields["percent"] = Field(share)
    return report


def _without_frameworks(collection: Collection) -> StackTable:
    """Libraries would take all of a tree's lines. Those frames stay that the program called, or that took long."""
    table = collection.slowest
    is_code = (table.parent != NONE) & ~symbols_where(collection.symbols, _is_statement)[table.location]
    is_own = application_symbols(collection, table.location[is_code])[table.location] & is_code
    ends_path = of_parent(table.parent, is_own) & (over_subtrees(table.parent, is_own.astype(np.int64)) == 0)
    is_long = table[ELAPSED.name] + table[AWAIT.name] >= _LONG_SHARE * table[LATENCY.name][root_of(table)]
    unwanted = is_code & ~(is_own | ends_path | is_long)
    task = nearest(table.parent, task_starts(table))
    leaves_task = task != task[nearest(table.parent, ~unwanted)]  # Its time is no part of that row's total.
    return dissolved(
        replace(table, metrics=table.metrics | {ELAPSED.name: table[ELAPSED.name] * ~leaves_task}), unwanted
    )


def _is_statement(symbol: Symbol) -> bool:
    return symbol.kind is SymbolKind.STATEMENT


def check_slowest(collection: Collection, query: Query) -> None:
    given = [*query.choices(), *["--flat"] * (query.view == "flat"), *["--match"] * bool(query.match)]
    given += ["--sort"] * bool(query.sort)
    given += [f"--type {query.type}"] * (query.type not in (None, "stats", "requests"))
    if refused := next((option for option in given if option not in _ACCEPTS), None):
        raise PexError(f"{refused} does not apply to --slowest, which prints whole requests. Leave it out.")
    if (query.slowest or 0) > KEPT:
        raise PexError(f"A collection keeps the {KEPT} slowest requests of each name. Give --slowest {KEPT} or less.")
    if collection.type != "*STATS" or not has_requests(collection):
        raise PexError(
            f'--slowest needs requests that were counted with type = "*STATS", and {collection.name} has none. '
            f"Collect with `pex run SERVICE -- {collection.command or 'COMMAND'}`."
        )


class _Forest:
    """The columns of all the requests that the collection keeps."""

    def __init__(self, collection: Collection, query: Query) -> None:
        self._collection, self._query, table = collection, query, collection.slowest
        self.root = root_of(table)
        codes, owners = (
            Codes.of(collection, replace(query, unfolded=True)),
            Owners.of(collection, Query(by=("thread",))),
        )
        self._is_statement = symbols_where(collection.symbols, _is_statement)[table.location]
        code = codes.of_symbol[table.location]
        self._fields = {
            "request": codes.fields(code[self.root])["procedure"],
            "latency_us": Field(table[LATENCY.name][self.root], Unit.NANOSECONDS),
            "started_us": Field(table[STARTED.name][self.root], Unit.NANOSECONDS),
            "is_first": Field(table[IS_FIRST.name][self.root] > 0),
            **codes.fields(code),
            **owners.fields(owners.of_thread[table.thread]),
            **_figures(table, self._is_statement),
        }

    def listing(self, rows: Column, total: int | None = None) -> Listing:
        table = self._collection.slowest
        fields = {name: field.take(rows) for name, field in self._fields.items()}
        parent = table.take(rows).parent
        if total is None:
            total = int(fields["latency_us"].values[parent == NONE].sum())
        additive = tuple(name for name in fields if name.startswith("cum_"))
        fields |= {name: replace(fields[name], total=total) for name in fields if name.startswith(("cum_", "inline_"))}
        return Listing(
            title="The slowest requests",
            noun="call path",
            fields=fields,
            default_sort="cum_time_us",
            subjects=("procedure",),
            shown=[
                TableColumn("cum_time_us", "total"),
                TableColumn("cum_cpu_us", "CPU", Priority.HIGH),
                TableColumn("cum_gc_us", "GC", Priority.LOW, hide_if_empty=True),
                TableColumn("cum_wait_us", "wait", Priority.HIGH, hide_if_empty=True),
                TableColumn(CAUSE, "cause", Priority.HIGH),
                TableColumn("cum_await_us", "await", Priority.HIGH, hide_if_empty=True),
                TableColumn("inline_time_us", "self", Priority.MEDIUM),
                TableColumn("long_calls", "long calls", Priority.LOW),
                TableColumn("calls", "calls"),
            ],
            additive=additive,
            causes={cause: f"cum_{metric.column}" for cause, metric in WAIT_CAUSES.items()},
            parent=parent,
            notes=[_NOTE, *[_FOLDED] * self._query.folds],
            if_empty="No such request has ended.",
            base="% is of each one's latency.",
        )

    def parts(self, root: int) -> list[Part]:
        collection, query, is_own = self._collection, self._query, self.root == root
        latency = int(collection.slowest[LATENCY.name][root])
        listing = self.listing(np.flatnonzero(is_own & ~self._is_statement), latency)
        listing.fields["calls"] = Field.absent(len(listing), Unit.COUNT)
        if query.folds and query.top is None and query.min_percent is None:
            query = replace(query, top=_LINES_IN_TREE, min_percent=_SMALL_PERCENT)
        tree = arrange(collection, listing, query)
        (heading,) = Rows(self._fields, np.array([root]))
        parts = [Part(heading | _usual(collection, int(collection.slowest.location[root])), tree.rows)]
        if len(rows := np.flatnonzero(is_own & self._is_statement)):
            parts.append(self._statements(rows, latency))
        return parts

    def _statements(self, rows: Column, latency: int) -> Part:
        """Each statement once, wherever it was run."""
        group, first = group_ids(self._collection.slowest.location[rows], np.zeros_like(rows))
        listing = replace(self.listing(rows[first], latency), parent=None, additive=("cum_time_us", "calls"))
        for name in listing.additive:
            sums = sum_by(group, self._fields[name].values[rows], len(first))
            listing.fields[name] = replace(listing.fields[name], values=sums)
        query = Query(screen=_STATEMENTS_SHOWN, top=self._query.top, unfolded=self._query.unfolded)
        heading = {
            "statements": int(listing.fields["calls"].sum()),
            "time_us": listing.fields["cum_time_us"].sum() / 1000,
        }
        return Part(heading, arrange(self._collection, listing, query).rows)


def _figures(table: StackTable, is_statement: Mask) -> Fields:
    """A row's time is what its own task spent in it, running or suspended. A statement has only time and calls."""
    walk, within_task = Walk.of(table.parent), Walk.of(np.where(table[STARTS_TASK.name] > 0, NONE, table.parent))
    time, of_statements = table[ELAPSED.name] + table[AWAIT.name], table[LATENCY.name] * is_statement
    is_counted = is_statement | (table.parent == NONE)
    fields = {
        "calls": Field(table[CALLS.name], Unit.COUNT, is_counted),
        "long_calls": Field(table[CALLS.name], Unit.COUNT, ~is_counted),
        "starts_task": Field(table[STARTS_TASK.name] > 0),
        "inline_time_us": Field(time, Unit.NANOSECONDS, ~is_statement),
        "cum_time_us": Field(within_task.subtree_sums(time) + of_statements, Unit.NANOSECONDS),
    }
    for metric in (each for each in METRICS if each is not CALLS):
        whole = (within_task if metric.stays_in_task else walk).subtree_sums(table[metric.name])
        fields[f"inline_{metric.column}"] = Field(table[metric.name], metric.unit, ~is_statement)
        fields[f"cum_{metric.column}"] = Field(whole, metric.unit, ~is_statement)
    waits = np.array([fields[f"cum_{metric.column}"].values for metric in WAIT_CAUSES.values()])
    return fields | {"cause": Field(waits.argmax(axis=0), known=waits.max(axis=0) > 0, lookup=list(WAIT_CAUSES))}


def _usual(collection: Collection, symbol: int) -> Row:
    """How many requests of this name have ended, and their median."""
    tables = (collection.tree, collection.procedures)
    parts = [table.latencies.regrouped(np.where(table.location == symbol, 0, NONE)) for table in tables]
    latencies = Latencies.joined(parts).regrouped(np.zeros(1, np.int64))
    ended = latencies.count[latencies.longest_ns > 0].sum(keepdims=True)
    return {"ended": int(ended[0]), "p50_us": latency_fields(latencies, ended)["p50_us"].cells(np.arange(1))[0]}
