"""The growth report: the program's statements whose live bytes keep growing."""

from dataclasses import dataclass

import numpy as np

from pex.analysis.heap.report import CHARGED, heading
from pex.analysis.heap.selection import HeapSelection
from pex.analysis.heap.trend import FEWEST_POINTS, before_idling, before_teardown, growth_rates, sparkline
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window, of_window
from pex.analysis.samples.columns import subjects
from pex.analysis.stacks.charging import commonest
from pex.analysis.stacks.figures import shown_owner
from pex.analysis.stacks.flat import code_keys, rows_by_code
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask, distinct, group_ids
from pex.model.forest import path_ids
from pex.model.metrics import Unit
from pex.runtimes.languages import is_import_frame, language_of

RATE = "growth_bytes_per_s"
TOO_SHORT = "No job ran for long enough to tell what keeps growing."
_CALLERS_NAMED = 4
_MOST_IDLE = 0.5
"""The share of a running job's time that may count as idle. A heap that stood still for longer has settled."""


@dataclass
class _Growing:
    """The series that keep growing. Each is that of some paths in one job."""

    of_row: Column
    """For each of the heap's stacks, its series, or NONE."""
    live: Column
    """A matrix of series by points. After its job has ended, a series stays as it was."""
    rate: Column
    """In bytes per second."""
    job: Column
    since_ns: Column
    until_ns: Column


def growth_listing(collection: Collection, query: Query) -> Listing:
    return growth_of(HeapSelection.of(collection, query))


def growth_of(selection: HeapSelection) -> Listing:
    """The selection is charged back."""
    collection, query = selection.collection, selection.query
    stacks, time_ns = selection.stacks, selection.heap.growth.time_ns
    lives = _lives(selection, Window.of(query) or Window())
    growing = _growing(selection, lives)
    key = np.where(growing.of_row == NONE, NONE, code_keys(selection, stacks, selection.code, selection.selected))
    totals = selection.add_up(key, cumulative=False)
    rows, count = rows_by_code(selection, totals), len(totals.key)
    members = np.flatnonzero(key != NONE)
    weight = selection.heap.growth.rises(len(stacks))[members]
    line_of_member = np.searchsorted(totals.key, key[members])
    line = commonest(growing.of_row[members], line_of_member, weight, len(growing.rate))
    rate, live, grown, jobs = (np.zeros(count, np.int64) for _ in range(4))
    trends = [""] * count
    for number in np.unique(line[line != NONE]).tolist():
        own = np.flatnonzero(line == number)
        since, until = growing.since_ns[own], growing.until_ns[own]
        shown = (time_ns >= since.min()) & (time_ns <= until.max())
        series = growing.live[own].sum(axis=0)[shown]
        # Workers that replace one another do not grow at the same time.
        rate[number] = round(float(np.dot(growing.rate[own], (until - since) / (until.max() - since.min()))))
        live[number], grown[number], jobs[number] = series[-1], series[-1] - series[0], len(set(growing.job[own]))
        trends[number] = sparkline(time_ns[shown], series)
    names = [symbol.procedure for symbol in collection.symbols]
    heaviest = commonest(line_of_member, members, weight, count)
    fields = selection.names(rows) | {
        RATE: Field(rate, Unit.BYTES, total=int(rate.sum())),
        "grown_bytes": Field(grown, Unit.BYTES, total=int(grown.sum())),
        "live_bytes": Field(live, Unit.BYTES, total=int(live.sum())),
        "trend": Field.of(trends),
        "jobs": Field(jobs, Unit.COUNT, is_descending=True),
        "callers": Field.of([_callers(selection, row) for row in heaviest.tolist()]),
        "charged_through": Field(totals.labels["through"], lookup=[*names, None]),
    }
    fields = {name: field.take(np.flatnonzero(jobs)) for name, field in fields.items()}
    is_apart = not query.by_owner_alone and (query.owner or selection.owners.several)
    of_code = [
        TableColumn("charged_through", "through", Priority.LOW),
        TableColumn("callers", "called from", Priority.HIGH),
    ]
    return Listing(
        title=f"What keeps growing{of_window(query)}",
        noun=rows.noun,
        fields=fields,
        default_sort=RATE,
        subjects=subjects(selection, fields),
        shown=[
            TableColumn(RATE, "per second"),
            TableColumn("trend", "trend"),
            TableColumn("grown_bytes", "grew by", Priority.MEDIUM),
            TableColumn("live_bytes", "holds", Priority.LOW),
            *[TableColumn("jobs", "jobs", Priority.HIGH)] * (len(lives) > 1 and not is_apart),
            *(shown_owner(selection.owners) if is_apart else []),
            *([] if query.by_owner_alone else of_code),
        ],
        additive=(RATE, "grown_bytes", "live_bytes"),
        warnings=selection.warnings + [TOO_SHORT] * (not lives),
        has_shares=False,
        base="A rate is that of the last half of each job's time.",
        notes=[CHARGED] * bool(count),
        if_empty="Nothing keeps growing." if lives else "No growth was measured.",
        meanings={RATE: "a second"},
        summary=heading(selection),
    )


def _jobs_of_rows(selection: HeapSelection) -> Column:
    threads = selection.collection.threads
    return np.array([*(NONE if each.is_shared else each.job for each in threads), NONE])[selection.stacks.thread]


def _lives(selection: HeapSelection, window: Window) -> dict[int, slice]:
    """For each job that has enough of them, the points at which it ran. NONE stands for jobs that were merged."""
    growth, jobs, lives = selection.heap.growth, selection.collection.jobs, {}
    present, group = distinct(_jobs_of_rows(selection))
    changes = np.zeros((len(present), len(growth.time_ns)), np.int64)
    np.add.at(changes, (group[growth.stack], growth.point), 1)
    for number, total, changed in zip(present.tolist(), growth.live_bytes(group, len(present)), changes, strict=True):
        if not len(held := np.flatnonzero(total > 0)):
            continue
        own = jobs if number == NONE else [jobs[number]]
        first = max(int(held[0]) - 1, int(np.searchsorted(growth.time_ns, min(job.joined_ns for job in own))))
        stop, has_ended = int(held[-1]) + 1, all(job.ended for job in own)
        if has_ended and all("elapsed" in job.usage for job in own):
            stop = min(stop, int(np.searchsorted(growth.time_ns, max(job.end_ns for job in own))) + 1)
        if has_ended and first < stop:
            stop = first + before_teardown(growth.time_ns[first:stop], total[first:stop])
        stop = first + before_idling(changed[first:stop], _MOST_IDLE / 2 if has_ended else _MOST_IDLE)
        first = max(first, int(np.searchsorted(growth.time_ns, window.since_ns)))
        stop = min(stop, int(np.searchsorted(growth.time_ns, window.until_ns, side="right")))
        if stop - first >= FEWEST_POINTS:
            lives[number] = slice(first, stop)
    return lives


def _growing(selection: HeapSelection, lives: dict[int, slice]) -> _Growing:
    """Each call path is judged alone, so that no other hides it. Then the rest of each statement's are judged together,
    as a leak may be spread over many paths."""
    stacks, growth, job = selection.stacks, selection.heap.growth, _jobs_of_rows(selection)
    statement = selection.regions.at("statement")[stacks.location]
    whose = group_ids(job, selection.owner)[0]
    site = group_ids(whose, statement)[0]
    left: Mask = selection.chosen & np.isin(np.arange(len(stacks)), growth.stack) & np.isin(job, list(lives))
    of_row = np.full(len(stacks), NONE)
    parts: list[tuple[Column, int, int, int, int]] = []
    for unit in (path_ids(stacks.parent, site)[0], site):
        group = np.full(len(stacks), NONE)
        units, group[left] = distinct(unit[left])
        live, owner = growth.live_bytes(group, len(units)), np.zeros(len(units), np.int64)
        owner[group[left]] = job[left]
        series = np.full(len(units) + 1, NONE)
        for number, life in lives.items():
            own, time_ns = np.flatnonzero(owner == number), growth.time_ns[life]
            rates = growth_rates(time_ns, live[own, life])
            for each, rate in zip(own[rates >= 1].tolist(), rates[rates >= 1].tolist(), strict=True):
                series[each], held = len(parts), live[each].copy()
                held[life.stop :] = held[life.stop - 1]
                parts.append((held, round(rate), number, time_ns[0], time_ns[-1]))
        of_row = np.maximum(of_row, series[group])
        left &= of_row == NONE
    return _Growing(of_row, *(np.array([part[at] for part in parts], np.int64) for at in range(5)))


def _callers(selection: HeapSelection, row: int) -> str | None:
    """The last few procedures that lead to a row, outermost first."""
    stacks, symbols = selection.stacks, selection.collection.symbols
    path = [symbols[selection.symbol[stacks.location[each]]] for each in stacks.path(row)[:-1]]
    names = [language_of(each.kind).short_name(each.procedure) for each in path if not is_import_frame(each)]
    return " › ".join(names[-_CALLERS_NAMED:]) or None
