"""Call statistics in columns: a tree of call paths, and a flat table of procedures."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pex.model.columns import Column, Figures, empty_column, group_ids, sum_by
from pex.model.forest import path_ids, rows_by_depth


@dataclass
class Calls:
    """What the tree and the table share. All columns have the same length."""

    symbol: Column = field(default_factory=empty_column)
    """The index in `Collection.symbols`."""
    thread: Column = field(default_factory=empty_column)
    """The index in `Collection.threads`, or NONE where the threads of several jobs were merged."""
    calls: Column = field(default_factory=empty_column)
    """0 for a frame that was already running when collection began, or a generator that was only resumed."""
    calls_made: Column = field(default_factory=empty_column)
    unfinished: Column = field(default_factory=empty_column)
    """How many threads were still inside when the job died or collection stopped."""
    inline: Figures = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.symbol)


@dataclass
class CallTree(Calls):
    """One row for each call path of each thread. Cumulative figures are the sums over a row's subtree."""

    parent: Column = field(default_factory=empty_column)
    """A lower row of the same thread, or NONE for a root."""

    def levels(self) -> Iterator[Column]:
        return rows_by_depth(self.parent)

    def merged(self) -> "CallTree":
        """The tree with one row for each distinct thread and path. Replace `thread` or `symbol` first to merge more."""
        group, kept, parent = path_ids(self.parent, group_ids(self.thread, self.symbol)[0])
        count = len(kept)
        return CallTree(
            symbol=self.symbol[kept],
            thread=self.thread[kept],
            parent=parent,
            calls=sum_by(group, self.calls, count),
            calls_made=sum_by(group, self.calls_made, count),
            unfinished=sum_by(group, self.unfinished, count),
            inline={name: sum_by(group, column, count) for name, column in self.inline.items()},
        )


@dataclass
class ProcedureTable(Calls):
    """One row for each procedure of each thread, for the calls whose paths were not kept."""

    cumulative: Figures = field(default_factory=dict)
    """Recursion is credited once, also where the outer call is a row of the tree."""

    def merged(self) -> "ProcedureTable":
        """The table with one row for each distinct thread and symbol."""
        group, kept = group_ids(self.thread, self.symbol)
        count = len(kept)
        return ProcedureTable(
            symbol=self.symbol[kept],
            thread=self.thread[kept],
            calls=sum_by(group, self.calls, count),
            calls_made=sum_by(group, self.calls_made, count),
            unfinished=sum_by(group, self.unfinished, count),
            inline={name: sum_by(group, column, count) for name, column in self.inline.items()},
            cumulative={name: sum_by(group, column, count) for name, column in self.cumulative.items()},
        )
