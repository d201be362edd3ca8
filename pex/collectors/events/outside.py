"""Relating the events that the runner wrote to the collection: their jobs, and the stacks of samples."""

from dataclasses import dataclass, field

import numpy as np

from pex.collectors.events.stacks import StackMaker
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, empty_column
from pex.model.symbol import SymbolKind


@dataclass
class Outside:
    jobs: dict[int, dict[int, int]] = field(default_factory=dict)
    """For each `Outsider`, from the numbers of its own jobs to the collection's."""
    sample_rows: Column = field(default_factory=empty_column)
    """From the sampler's nodes to the rows of the profile's stacks, or NONE."""
    threads: tuple[str, ...] = ()
    """The patterns of `task`."""


class SampleStacks:
    def __init__(self, collection: Collection, outside: Outside, stacks: StackMaker) -> None:
        self._collection, self._stacks = collection, stacks
        self._rows = np.append(outside.sample_rows, NONE)
        self._made: dict[int, int] = {}

    def of_nodes(self, nodes: Column) -> Column:
        """NONE for a sample that the definition does not select."""
        distinct, index = np.unique(self._rows[np.minimum(nodes, len(self._rows) - 1)], return_inverse=True)
        return np.array([self._of_row(row) for row in distinct.tolist()], np.int64)[index]

    def _of_row(self, row: int) -> int:
        profile = self._collection.profile
        if row == NONE or profile is None:
            return NONE
        line, thread = [], int(profile.stacks.thread[row])
        while row != NONE and row not in self._made:
            line.append((row, self._collection.symbols[profile.locations[profile.stacks.location[row]].symbol]))
            row = int(profile.stacks.parent[row])
        if line and line[0][1].kind is SymbolKind.MISSED:
            return NONE
        stack = self._stacks.empty(thread) if row == NONE else self._made[row]
        for row, symbol in reversed(line):
            stack = self._made[row] = self._stacks.on(stack, symbol)
        return stack
