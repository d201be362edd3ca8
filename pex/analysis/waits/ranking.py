"""The waits report: a row for each cause of each procedure's own wait."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pex.analysis.listing.listing import Listing, Priority, Report, TableColumn
from pex.analysis.listing.rows import Field
from pex.analysis.naming.own_code import application_symbols, is_plumbing, module_bodies, symbols_where
from pex.analysis.query.query import Query
from pex.analysis.samples.reports import profile_listing
from pex.analysis.stacks.calls import stats_listing
from pex.analysis.stacks.requests import request_symbols
from pex.model.collection import Collection
from pex.model.columns import NONE, sum_by
from pex.model.errors import PexError
from pex.model.forest import nearest
from pex.model.metrics import WAIT_CAUSE_SAMPLES, WAIT_CAUSES, Metric, Unit

_NAMES = (
    *("program", "module", "procedure", "file", "line", "kind"),
    *("pid", "tid", "job", "thread", "host", "collection", "started"),
)
_SOME_SHARE = 0.005


def waits_listing(collection: Collection, query: Query) -> Listing:
    flat = stats_listing(_charged_to_callers(collection), replace(query, view="flat"), cumulative=False)
    return _by_cause(collection, flat, "inline_", WAIT_CAUSES, 1, TableColumn("calls", "calls", Priority.MEDIUM))


def _charged_to_callers(collection: Collection) -> Collection:
    """A wait goes to the program's own function that called for it, where paths tell which that was. With none in its
    request or thread, it still leaves `read` or the inside of a mutex."""
    tree, symbols, rows = collection.tree, collection.symbols, np.arange(len(collection.tree))
    if not len(tree):
        return collection
    is_outside = ~symbols_where(symbols, is_plumbing)
    is_own = application_symbols(collection, tree.location) & is_outside & ~module_bodies(collection)
    is_request = request_symbols(symbols)[tree.location]
    own = nearest(tree.parent, is_own[tree.location] | is_request)
    caller = np.where(np.append(is_request, True)[own], nearest(tree.parent, is_outside[tree.location]), own)
    caller = np.where(caller == NONE, rows, caller)
    names = {metric.name for metric in WAIT_CAUSES.values()} & tree.metrics.keys()
    moved = {name: sum_by(caller, tree[name], len(tree)) for name in names}
    return replace(collection, tree=replace(tree, metrics=tree.metrics | moved))


def sampled_waits_listing(collection: Collection, query: Query) -> Listing:
    """A wait's time is its samples times the interval. It counts for the program's code, and not for libc's."""
    assert collection.profile
    flat = profile_listing(collection, replace(query, view="flat", by=query.by or ("procedure",), charge_back=True))
    return _by_cause(collection, flat, "", WAIT_CAUSE_SAMPLES, collection.profile.interval_ns)


def _by_cause(
    collection: Collection, flat: Listing, prefix: str, metrics: Mapping[str, Metric], ns: int, *more: TableColumn
) -> Listing:
    """`ns` is the time that a unit of these metrics stands for."""
    columns = [flat.fields[prefix + metric.column] for metric in metrics.values()]
    if len(flat) and all(column.total is None for column in columns):
        raise PexError(
            f"{collection.name} does not have the causes of its waits. Collect with "
            f"`pex run CALLTREE -- {collection.command or 'COMMAND'}`, or rank its waits with --flat --sort wait."
        )
    times = np.stack([column.values for column in columns], axis=1) * ns
    row, cause = np.nonzero(times)
    totals = {name: (column.total or 0) * ns for name, column in zip(metrics, columns, strict=True)}
    total, kept = sum(totals.values()), (*_NAMES, *flat.subjects, *(each.name for each in more))
    owners = [each for each in flat.shown if each.name in _NAMES and each.name not in flat.subjects]
    return Listing(
        title="Waits by cause",
        noun="wait",
        fields={
            "cause": Field(cause, lookup=list(metrics)),
            **{name: field.take(row) for name, field in flat.fields.items() if name in kept},
            "wait_us": Field(times[row, cause], Unit.NANOSECONDS, total=total),
        },
        default_sort="wait_us",
        subjects=flat.subjects,
        shown=[TableColumn("wait_us", "wait"), TableColumn("cause", "cause"), *more, *owners],
        added_up=flat.added_up,
        additive=("wait_us",),
        warnings=flat.warnings,
        notes=_shares(totals),
        if_empty="Nothing waited.",
    )


def _shares(totals: dict[str, int]) -> list[str]:
    whole, ranked = max(sum(totals.values()), 1), sorted(totals.items(), key=lambda item: -item[1])
    shares = [f"{cause} {time / whole:.0%}" for cause, time in ranked if time > _SOME_SHARE * whole]
    return [f"Of all the wait: {', '.join(shares)}."] * bool(shares)


def waits_suggestions(report: Report, query: Query) -> list[str]:
    collection, first = report.collection, report.rows.column("cause")[:1]
    has_paths = collection.profile.whole_stacks if collection.profile else collection.hierarchical
    paths = [f"--tree --sort wait_{cause}" for cause in first if has_paths]
    return paths + ["--type waits --by thread,procedure"] * (len(collection.threads) > 1 and not query.owner)
