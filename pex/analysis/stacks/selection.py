"""What the flat, tree and callers reports start from, whatever was measured, and what they make of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pex.analysis.listing.code import IMPORT_FRAMES, NO_CODE, Codes, caller_fields
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Fields
from pex.analysis.query.query import Query
from pex.analysis.stacks.totals import Totals
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Mask, distinct, empty_column, sum_by
from pex.model.forest import Walk
from pex.model.latencies import Latencies
from pex.model.metrics import STARTS_TASK, UNFINISHED, declared
from pex.model.stacks import StackTable

View = Literal["flat", "tree", "callers"]


@dataclass
class Grouped:
    """A report's rows, before their figures become columns. The members for a tree mean what they do in `Listing`."""

    view: View
    title: str
    noun: str
    totals: Totals
    code: Column
    owner: Column
    caller: Column | None = None
    parent: Column | None = None
    section: Column | None = None
    matched: Mask | None = None
    landmarks: Mask | None = None
    recursive: Column | None = None
    """How many rows that repeat their callers were folded into each."""
    unlisted: int = 0


@dataclass
class StackSelection:
    """A stack table, and the part of it that a query asks about. A row's code is an entry of `code_fields`.

    Calls and events have symbols as their locations. A subclass serves a table with finer ones.
    """

    collection: Collection
    query: Query
    level: str
    codes: Codes
    owners: Owners
    stacks: StackTable
    pathless: StackTable
    """Further rows, whose callers are not known. They have the same metrics, and bring their cumulative figures."""
    cumulated: list[str]
    """The metrics that have cumulative figures."""
    symbol: Column
    """The symbol of each location."""
    matched: Mask
    """For each location, whether --match or --forbid names its code."""
    selected: Mask
    """The locations that make rows in a flat or callers report."""

    def code_at_level(self) -> Column:
        """The code of each location."""
        return self.codes.of_symbol

    def code_fields(self, code: Column) -> Fields:
        return self.codes.fields(code)

    def listed(self, view: View, totals: Totals, code: Column) -> Column:
        """The entries that make rows, in the order that is to break ties in any sort."""
        if view == "flat":
            return np.argsort(totals.key % len(self.owners.entries), kind="stable")
        return np.arange(len(code))

    def counted_in_tree(self) -> Mask | None:
        """The rows of `stacks` whose figures a tree has. None stands for all."""
        return None

    def landmarks(self) -> Mask:
        """The rows of `stacks` that a tree never hides in a chain."""
        return np.zeros(len(self.stacks), bool)

    @property
    def tables(self) -> tuple[StackTable, StackTable]:
        return self.stacks, self.pathless

    @property
    def has_owner_roots(self) -> bool:
        """Whether each job or thread is a root above its code. In data they are roots only if no level is asked for."""
        query = self.query
        return query.by_owner_alone or (query.screen is not None and bool(query.owner or self.owners.several))

    @cached_property
    def code(self) -> Column:
        """For each location, the code that a list names: the import frames are one if they are to be folded."""
        if self.query.by and not self.query.level:
            return np.full(len(self.symbol), NO_CODE)
        return np.where(self.codes.import_frames[self.symbol], IMPORT_FRAMES, self.code_at_level())

    @cached_property
    def owner(self) -> Column:
        """For each row of `stacks`, its entry in `owners`."""
        return self.owners.of_thread[self.stacks.thread]

    @cached_property
    def walk(self) -> Walk:
        return Walk.of(self.stacks.parent)

    @cached_property
    def task_walk(self) -> Walk:
        """A walk in which each task is a tree of its own."""
        return Walk.of(np.where(self.stacks.labels[STARTS_TASK.name] > 0, NONE, self.stacks.parent))

    @cached_property
    def staying_in_tasks(self) -> list[str]:
        """Those of `cumulated` that have to be added up by `sums_within_tasks`."""
        has_tasks = STARTS_TASK.name in self.stacks.labels
        return [m.name for m in declared() if has_tasks and m.stays_in_task and m.name in self.cumulated]

    def sums_within_tasks(self, name: str, group: Column, count: int) -> Column:
        """For each group of rows of `stacks`, a cumulative figure without the tasks that they started."""
        credited = np.where(self.task_walk.outermost(group + 1), group, NONE)
        return _sums(credited, self.task_walk.subtree_sums(self.stacks[name]), count)

    def names(self, rows: Grouped) -> Fields:
        """The columns that say whose and which code's each row is."""
        callers = {} if rows.caller is None else caller_fields(self.code_fields(rows.caller))
        return {**self.code_fields(rows.code), **callers, **self.owners.fields(rows.owner)}

    def own_sums(self, group: Column, count: int) -> Totals:
        """`group` has a number below `count` for each row of `stacks`, or NONE to leave it out."""
        peaks = {metric.name: np.maximum for metric in declared() if metric.is_peak}
        own = {name: _sums(group, each, count, peaks.get(name, np.add)) for name, each in self.stacks.metrics.items()}
        return Totals(np.arange(count), np.ones(count, bool), own, latencies=self.stacks.latencies.regrouped(group))

    def add_up(
        self, key: Column, pathless_key: Column | None = None, *, cumulative: bool = True, also: Column | None = None
    ) -> Totals:
        """The keys are for the rows of `tables`, and NONE leaves a row out. Keys in `also` are there in any case."""
        stacks, pathless = self.tables
        given = [key, *(empty_column() if each is None else each for each in (pathless_key, also)), np.array([NONE])]
        keys, group = distinct(np.concatenate(given))
        in_stacks, in_pathless, _ = np.split(group - 1, [len(stacks), len(stacks) + len(pathless)])
        count = len(keys) - 1
        totals = self.own_sums(in_stacks, count)
        totals.key = keys[1:]
        if len(pathless):
            totals.own = {name: own + _sums(in_pathless, pathless[name], count) for name, own in totals.own.items()}
            both = Latencies.joined([totals.latencies, pathless.latencies.regrouped(in_pathless)])
            totals.latencies = both.regrouped(np.arange(count))
        if cumulative and (self.cumulated or UNFINISHED.name in totals.own):
            self._add_cumulative(totals, in_stacks, in_pathless)
        return totals

    def _add_cumulative(self, totals: Totals, in_stacks: Column, in_pathless: Column) -> None:
        (stacks, pathless), count = self.tables, len(totals.key)
        if len(pathless):
            group, location = np.append(in_stacks, in_pathless) + 1, np.append(stacks.location, pathless.location)
            has_pathless = np.bincount(in_pathless + 1, minlength=count + 1) > 0
            totals.exact = ~(_has_several(group, location, count + 1) & has_pathless)[1:]
        credited = np.where(self.walk.outermost(in_stacks + 1), in_stacks, NONE)
        for name in self.cumulated:
            if name in self.staying_in_tasks:
                with_paths = self.sums_within_tasks(name, in_stacks, count)
            else:
                with_paths = _sums(credited, self.walk.subtree_sums(stacks[name]), count)
            whole = with_paths + _sums(in_pathless, pathless.cumulative.get(name, empty_column()), count)
            totals.cumulative[name] = np.where(totals.exact, whole, np.maximum(with_paths, totals.own[name]))
        if (name := UNFINISHED.name) in totals.own:
            with_paths, without = _sums(credited, stacks[name], count), _sums(in_pathless, pathless[name], count)
            totals.own[name] = np.where(totals.exact, with_paths + without, np.maximum(with_paths, without > 0))


def _sums(group: Column, values: Column, count: int, combine: np.ufunc = np.add) -> Column:
    """The spare last sum is that of the group NONE."""
    return sum_by(group, values, count + 1, combine)[:-1] if values.any() else np.zeros(count, np.int64)


def _has_several(group: Column, values: Column, count: int) -> Mask:
    sample = np.zeros(count, np.int64)
    sample[group] = values
    return np.bincount(group[values != sample[group]], minlength=count) > 0
