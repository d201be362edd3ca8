"""The one table of stacks that counted calls, samples, a trace's events and the heap all use."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pex.model.columns import NONE, Column, Figures, Mask, empty_column, group_ids, joined, joined_rows, sum_by
from pex.model.forest import parents_within, path_ids
from pex.model.latencies import Latencies


@dataclass
class StackTable:
    """A forest with one row for each distinct stack of each thread. All columns have the same length.

    `metrics.py` declares the metrics and labels. Code that reshapes a table carries all of them and names none.
    """

    location: Column = field(default_factory=empty_column)
    """The innermost frame. For samples and the heap it is an index in their `locations`. Hooks know only the
    procedure, so for calls and events it is an index in `Collection.symbols`."""
    thread: Column = field(default_factory=empty_column)
    """The index in `Collection.threads`, or NONE where the threads of several jobs were merged."""
    parent: Column = field(default_factory=empty_column)
    """A lower row of the same thread, or NONE for a root."""
    metrics: Figures = field(default_factory=dict)
    """What was measured while the row's frame was the innermost. A metric that was not measured is absent."""
    labels: dict[str, Column] = field(default_factory=dict)
    """Numbers that describe a row and are never added up. Rows that differ in one stay apart. 0 stands for none."""
    cumulative: Figures = field(default_factory=dict)
    """Figures that include the callees', for a table that keeps no paths. Elsewhere they are sums over subtrees."""
    latencies: Latencies = field(default_factory=Latencies)
    """How long single calls took, in a table of counted calls."""

    def __len__(self) -> int:
        return len(self.location)

    def __getitem__(self, name: str) -> Column:
        """The column of a metric or a label. A table with no rows has them all."""
        if not len(self):
            return empty_column()
        return self.metrics[name] if name in self.metrics else self.labels[name]

    def has_figures(self) -> Mask:
        """The rows in which some metric is not 0."""
        return any_figure(self.metrics, len(self))

    def path(self, row: int) -> list[int]:
        """The rows of a stack's frames, outermost first."""
        rows = []
        while row != NONE and self.location[row] != NONE:
            rows.append(row)
            row = int(self.parent[row])
        return rows[::-1]

    def only(self, names: Container[str]) -> Self:
        """The table without its other metrics."""
        own, whole = ({n: c for n, c in each.items() if n in names} for each in (self.metrics, self.cumulative))
        return replace(self, metrics=own, cumulative=whole)

    def renumbered(self, location: Column, thread: Column) -> Self:
        """The arguments give the new number of each location and of each thread."""
        return replace(self, location=location[self.location], thread=thread[self.thread])

    def take(self, rows: Column) -> Self:
        """The given rows. One whose parent is left out becomes a root."""
        figures: dict[str, Any] = {
            group: {name: column[rows] for name, column in getattr(self, group).items()} for group in _GROUPS
        }
        parent = parents_within(self.parent, rows)
        taken = replace(self, location=self.location[rows], thread=self.thread[rows], parent=parent, **figures)
        taken.latencies = self.latencies.take(rows, len(self))
        return taken

    def extended(self, location: Column, thread: Column, parent: Column) -> Self:
        """The table with more rows at its end, which have no figures."""
        more = (0, len(location))
        figures: dict[str, Any] = {
            group: {name: np.pad(c, more) for name, c in getattr(self, group).items()} for group in _GROUPS
        }
        location, thread = np.append(self.location, location), np.append(self.thread, thread)
        return replace(self, location=location, thread=thread, parent=np.append(self.parent, parent), **figures)

    def rebuilt(self, origin: Column, location: Column, parent: Column, target: Column) -> Self:
        """A table of new rows, each with the thread and the labels of the old row in `origin`.

        `target` has, for each old row, the new row that gets its figures, or NONE to drop them.
        """
        own, whole = (
            {name: sum_by(target, column, len(origin) + 1)[:-1] for name, column in figures.items()}
            for figures in (self.metrics, self.cumulative)
        )
        thread, labels = self.thread[origin], {name: column[origin] for name, column in self.labels.items()}
        table = replace(self, location=location, thread=thread, parent=parent, labels=labels)
        return replace(table, metrics=own, cumulative=whole, latencies=self.latencies.regrouped(target))

    def merged(self) -> tuple[Self, Column]:
        """One row for each distinct thread, labels and stack, and the new row of each old one."""
        identity = self.thread
        for column in (*self.labels.values(), self.location):
            identity = group_ids(identity, column)[0]
        target, kept, parent = path_ids(self.parent, identity)
        return self.rebuilt(kept, self.location[kept], parent, target), target


_GROUPS = ("metrics", "labels", "cumulative")


def joined_stacks(tables: Iterable[StackTable]) -> StackTable:
    """The rows of all the tables in turn, with the metrics that all those with rows have."""
    filled = [table for table in tables if len(table)]
    if len(filled) <= 1:
        return filled[0] if filled else StackTable()

    def common(figures: list[Figures]) -> Figures:
        return {name: joined(each[name] for each in figures) for name in figures[0] if all(name in f for f in figures)}

    labels = dict.fromkeys(name for table in filled for name in table.labels)
    return StackTable(
        location=joined(table.location for table in filled),
        thread=joined(table.thread for table in filled),
        parent=joined_rows([table.parent for table in filled]),
        metrics=common([table.metrics for table in filled]),
        labels={name: joined(each.labels.get(name, np.zeros_like(each.thread)) for each in filled) for name in labels},
        cumulative=common([table.cumulative for table in filled]),
        latencies=Latencies.joined([table.latencies for table in filled], [len(table) for table in filled]),
    )


def any_figure(figures: Figures, length: int) -> Mask:
    found = np.zeros(length, bool)
    for column in figures.values():
        found |= column != 0
    return found
