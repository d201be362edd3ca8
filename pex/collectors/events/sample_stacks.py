"""Giving a trace's samples their stacks, from the profile's."""

import numpy as np

from pex.collectors.builder import CollectionBuilder
from pex.collectors.events.stacks import StackMaker
from pex.model.columns import NONE, Column
from pex.model.symbol import SymbolKind


class SampleStacks:
    def __init__(self, builder: CollectionBuilder, stacks: StackMaker) -> None:
        self._collection, self._stacks = builder.collection, stacks
        self._rows = np.append(builder.sample_rows, NONE)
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
