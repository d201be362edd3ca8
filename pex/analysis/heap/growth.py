"""The growth report: the program's statements whose live bytes keep growing."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import NamedTuple

import numpy as np

from pex.analysis.heap.keepers import keeper_field
from pex.analysis.heap.report import CHARGED, heading
from pex.analysis.heap.selection import HeapSelection
from pex.analysis.heap.trend import FEWEST_POINTS, before_idling, before_teardown, growth_rates, sparkline
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.naming.own_code import module_bodies
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window, of_window
from pex.analysis.samples.columns import subjects
from pex.analysis.stacks.charging import commonest, through_field
from pex.analysis.stacks.figures import shown_owner
from pex.analysis.stacks.flat import code_keys, rows_by_code
from pex.analysis.stacks.totals import Totals
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask, distinct, group_ids
from pex.model.forest import path_ids
from pex.model.metrics import Unit
from pex.runtimes.languages import is_import_frame, language_of

RATE = "growth_bytes_per_s"
TOO_SHORT = "No job ran for long enough to tell what keeps growing."
_STILL = "still from: the job's whole heap then stopped changing, so its load ended, or else the row is a full cache."
_CALLERS_NAMED = 4
_NOTABLY_STILL = 0.1
"""The share of a job's time from which a still stretch is told of."""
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
    went_still: Column
    """1 if its job's whole heap stood still after `until_ns`."""
    heaviest: Column
    """The one of its stacks that rose most."""


class _Life(NamedTuple):
    points: slice
    went_still: bool


_Path = tuple[int, ...]
"""A report's row, by the `code_keys` of the rows above it and then its own."""


def growth_listing(collection: Collection, query: Query) -> Listing:
    return growth_of(HeapSelection.of(collection, query))


def growth_of(selection: HeapSelection) -> Listing:
    """The selection is charged back."""
    query, stacks = selection.query, selection.stacks
    lives = _lives(selection, Window.of(query) or Window())
    growing, is_tree = _growing(selection, lives), query.view == "tree"
    key = code_keys(selection, stacks, selection.code, selection.selected | is_tree)
    weight = selection.heap.growth.rises(len(stacks)) * (growing.of_row != NONE)
    lines = _lines(selection, growing, key, weight)
    keys = np.array([path[-1] for path in lines], np.int64)
    rows = rows_by_code(selection, Totals(keys, np.ones(len(keys), bool), {}))
    place = {path: number for number, path in enumerate(lines)}
    parent = np.array([place.get(path[:-1], NONE) for path in lines], np.int64)
    fields = selection.names(rows) | _figures(selection, growing, list(lines.values()), parent == NONE)
    if not is_tree:
        heaviest = [int(growing.heaviest[own[growing.rate[own].argmax()]]) for own in lines.values()]
        fields["callers"] = Field.of([_callers(selection, row) for row in heaviest])
        fields["growth_caller"] = keeper_field(selection, key, keys, weight)
        fields["charged_through"] = through_field(selection.collection.symbols, selection.through[heaviest])
    is_apart = not (query.by_owner_alone or is_tree) and (query.owner or selection.owners.several)
    of_code = [
        TableColumn("charged_through", "through", Priority.LOW),
        TableColumn("callers", "called from", Priority.HIGH),
    ]
    return Listing(
        title=f"What keeps growing{of_window(query)}",
        noun="call path" if is_tree else rows.noun,
        parent=parent if is_tree else None,
        section=rows.owner if is_tree and not query.by_owner_alone else None,
        fields=fields,
        default_sort=RATE,
        subjects=subjects(selection, fields),
        shown=[
            TableColumn(RATE, "per second"),
            TableColumn("trend", "trend"),
            TableColumn("grown_bytes", "grew by", Priority.MEDIUM),
            TableColumn("live_bytes", "holds", Priority.LOW),
            *[TableColumn("jobs", "jobs", Priority.HIGH)] * (len(lives) > 1 and not is_apart),
            TableColumn("still_from_us", "still from", Priority.HIGH),
            *(shown_owner(selection.owners) if is_apart else []),
            *([] if query.by_owner_alone or is_tree else of_code),
        ],
        additive=(RATE, "grown_bytes", "live_bytes"),
        warnings=selection.warnings + [TOO_SHORT] * (not lives),
        has_shares=False,
        base="A rate is that of the last half of each job's time.",
        notes=[CHARGED] * bool(lines) + [_STILL] * bool(np.any(fields["still_from_us"].known)),
        if_empty="Nothing keeps growing." if lives else "No growth was measured.",
        meanings={RATE: "a second"},
        summary=heading(selection),
    )


def _lines(selection: HeapSelection, growing: _Growing, key: Column, weight: Column) -> dict[_Path, Column]:
    """The report's rows, each with its series. One that is spread over paths lies below what they share."""
    lines, stacks, query = defaultdict[_Path, list[int]](list), selection.stacks, selection.query
    for series, row in enumerate(growing.heaviest.tolist()):
        if key[row] == NONE:
            continue
        path = [int(key[row])]
        if query.view == "tree":
            paths = [stacks.path(each) for each in np.flatnonzero((growing.of_row == series) & (weight > 0)).tolist()]
            if query.match and not selection.matched[stacks.location[np.concatenate(paths)]].any():
                continue
            levels = zip(*(key[each[:-1]].tolist() for each in paths), strict=False)
            path[:0] = (level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
        path = [each for each, _ in groupby(path)]
        for depth in range(len(path)):
            lines[tuple(path[: depth + 1])].append(series)
    return {path: np.array(lines[path]) for path in sorted(lines, key=len)}


def _figures(selection: HeapSelection, growing: _Growing, lines: list[Column], is_root: Mask) -> Fields:
    time_ns, trends = selection.heap.growth.time_ns, []
    rate, live, grown, jobs, still = (np.zeros(len(lines), np.int64) for _ in range(5))
    for number, own in enumerate(lines):
        since, until = growing.since_ns[own], growing.until_ns[own]
        shown = (time_ns >= since.min()) & (time_ns <= until.max())
        series = growing.live[own].sum(axis=0)[shown]
        # Workers that replace one another do not grow at the same time.
        rate[number] = round(float(np.dot(growing.rate[own], (until - since) / (until.max() - since.min()))))
        live[number], grown[number], jobs[number] = series[-1], series[-1] - series[0], len(set(growing.job[own]))
        still[number] = until.max() * growing.went_still[own].all()
        trends.append(sparkline(time_ns[shown], series))
    sizes = {RATE: rate, "grown_bytes": grown, "live_bytes": live}
    return {name: Field(each, Unit.BYTES, total=int(each[is_root].sum())) for name, each in sizes.items()} | {
        "trend": Field.of(trends),
        "jobs": Field(jobs, Unit.COUNT, is_descending=True),
        "still_from_us": Field(still, Unit.NANOSECONDS, still > 0),
    }


def _jobs_of_rows(selection: HeapSelection) -> Column:
    threads = selection.collection.threads
    return np.array([*(NONE if each.is_shared else each.job for each in threads), NONE])[selection.stacks.thread]


def _lives(selection: HeapSelection, window: Window) -> dict[int, _Life]:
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
        most = min(_MOST_IDLE / 2 if has_ended else _MOST_IDLE, _idle_share(selection.collection, number))
        active = first + before_idling(changed[first:stop], most)
        first = max(first, int(np.searchsorted(growth.time_ns, window.since_ns)))
        stop = min(stop, int(np.searchsorted(growth.time_ns, window.until_ns, side="right")))
        if min(active, stop) - first >= FEWEST_POINTS:
            lives[number] = _Life(slice(first, min(active, stop)), stop - active >= _NOTABLY_STILL * (stop - first))
    return lives


def _idle_share(collection: Collection, job: int) -> float:
    """At most how much of its time a job had nothing to do. A still heap in a busy job has settled."""
    usage = collection.jobs[job].usage if sum(each.job == job for each in collection.threads) == 1 else {}
    if not usage.get("elapsed") or "cpu" not in usage:
        return 1
    return 1 - (usage["cpu"] + usage.get("wait_runqueue", 0)) / usage["elapsed"] + _NOTABLY_STILL


def _growing(selection: HeapSelection, lives: dict[int, _Life]) -> _Growing:
    """Each call path is judged alone, so that no other hides it. Then the rest of each statement's are judged together,
    as a leak may be spread over many paths."""
    stacks, growth, job = selection.stacks, selection.heap.growth, _jobs_of_rows(selection)
    statement = selection.regions.at("statement")[stacks.location]
    whose = group_ids(job, selection.owner)[0]
    site = group_ids(whose, statement)[0]
    left: Mask = selection.chosen & np.isin(np.arange(len(stacks)), growth.stack) & np.isin(job, list(lives))
    # What a module imports as it is loaded is imported once, however much of a short run that takes.
    left &= ~(selection.is_imported & module_bodies(selection.collection)[selection.symbol[stacks.location]])
    of_row = np.full(len(stacks), NONE)
    parts: list[tuple[Column, int, int, int, int, bool]] = []
    for unit in (path_ids(stacks.parent, site)[0], site):
        group = np.full(len(stacks), NONE)
        units, group[left] = distinct(unit[left])
        live, owner = growth.live_bytes(group, len(units)), np.zeros(len(units), np.int64)
        owner[group[left]] = job[left]
        series = np.full(len(units) + 1, NONE)
        for number, (life, went_still) in lives.items():
            own, time_ns = np.flatnonzero(owner == number), growth.time_ns[life]
            rates = growth_rates(time_ns, live[own, life])
            for each, rate in zip(own[rates >= 1].tolist(), rates[rates >= 1].tolist(), strict=True):
                series[each], held = len(parts), live[each].copy()
                held[life.stop :] = held[life.stop - 1]
                parts.append((held, round(rate), number, time_ns[0], time_ns[-1], went_still))
        of_row = np.maximum(of_row, series[group])
        left &= of_row == NONE
    members = np.flatnonzero(of_row != NONE)
    heaviest = commonest(of_row[members], members, growth.rises(len(stacks))[members], len(parts))
    live, rate, job, since, until, still = (np.array([part[at] for part in parts], np.int64) for at in range(6))
    return _Growing(of_row, live, rate, job, since, until, still, heaviest)


def _callers(selection: HeapSelection, row: int) -> str | None:
    """The last few procedures that lead to a row, outermost first."""
    stacks, symbols = selection.stacks, selection.collection.symbols
    path = [symbols[selection.symbol[stacks.location[each]]] for each in stacks.path(row)[:-1]]
    names = [language_of(each.kind).short_name(each.procedure) for each in path if not is_import_frame(each)]
    return " › ".join(names[-_CALLERS_NAMED:]) or None
