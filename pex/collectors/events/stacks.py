"""A trace's call stacks, made from the paths in its jobs' data areas as events turn out to need them."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from pex.abi.area import ChunkKind, ThreadRecord
from pex.abi.pool import CELL_BITS
from pex.collectors.calls.area import Areas
from pex.collectors.events.decode import Written
from pex.model.columns import NONE, Column
from pex.model.metrics import HEIGHT, IS_LAST
from pex.model.stacks import StackTable
from pex.model.symbol import FOLDED_PATHS, OTHER_PROCEDURES, Symbol


class Paths:
    """What one data area says of its cells."""

    def __init__(self, area: Areas) -> None:
        self.area = area
        paths, cells = area.paths, area.cells(ChunkKind.PATHS)
        has_parent = (area.rows(ChunkKind.PATHS, paths["parent"]) != NONE) & (paths["parent"] < cells)
        self._parent, self._procedure = np.zeros((2, cells.max(initial=0) + 1), np.uint32)
        self._parent[cells], self._procedure[cells] = paths["parent"] * has_parent, paths["procedure"]
        procedures = area.tallies["node"]["procedure"].tolist()
        self.tallied = dict(zip(area.cells(ChunkKind.TALLIES).tolist(), procedures, strict=True))

    def link(self, cell: int) -> tuple[int, Symbol] | None:
        """The parent's cell and the procedure of a path. None for a thread's root, and for any other cell."""
        parent = self._parent.item(cell) if cell < len(self._parent) else 0
        return (parent, self.symbol(self._procedure.item(cell))) if parent else None

    def is_only_leaf(self, cell: int) -> bool:
        """Whether the cell's thread has no paths but those that lead to this one."""
        line = [cell]
        while link := self.link(line[-1]):
            line.append(link[0])
        return int(np.isin(self._parent, line).sum()) == len(line) - 1

    def symbol(self, procedure: int) -> Symbol:
        return self.area.names.symbol(procedure)


@dataclass
class Source:
    """A thread, and the data area that its cells are in."""

    thread: int
    paths: Paths | None
    rows: dict[int, int] = field(default_factory=dict)
    """The stacks that have been made, by cell."""


class StackMaker:
    """The maker numbers its own symbols and keeps plain arrays, so that a later read can go on with it at once."""

    def __init__(self) -> None:
        self._symbols: dict[Symbol, int] = {}
        self._empty: dict[int, int] = {}
        """Each thread's empty stack."""
        self._rows: dict[int, int] = {}
        """Every other stack, by the one below it, its height and its symbol, as one number."""
        self._locations, self._parents, self.heights, self.threads = (array("q") for _ in range(4))
        self.last: set[int] = set()
        self.stays: dict[int, tuple[int, int]] = {}
        """By thread: the tick of its last hook, and its stack from then on."""
        self.lines: dict[int, int] = {}

    def thread_numbers(self) -> set[int]:
        return self._empty.keys() - {NONE}

    def resume(self, threads: Mapping[int, int]) -> None:
        """Goes on in a later collection, where each of `thread_numbers` has a new number."""
        self._empty = {threads.get(old, NONE): row for old, row in self._empty.items()}
        self.threads = array("q", map(threads.get, self.threads, repeat(NONE)))
        self.last, self.stays, self.lines = set(), {}, {}

    def table(self, symbols: list[Symbol]) -> StackTable:
        """Adds to `symbols` those that it lacks."""
        known = set(symbols)
        symbols += (symbol for symbol in self._symbols if symbol not in known)
        numbers = {symbol: number for number, symbol in enumerate(symbols)}
        location = np.array([*(numbers[symbol] for symbol in self._symbols), NONE])[np.array(self._locations)]
        is_last = np.zeros(len(location), np.int64)
        is_last[list(self.last)] = 1
        labels = {HEIGHT.name: np.array(self.heights), IS_LAST.name: is_last}
        return StackTable(location, np.array(self.threads), np.array(self._parents), labels=labels)

    def empty(self, thread: int) -> int:
        if thread not in self._empty:
            self._empty[thread] = self._add(NONE, thread, NONE, 0)
        return self._empty[thread]

    def on(self, below: int, symbol: Symbol, height: int = 0) -> int:
        """One procedure higher, unless a height is given."""
        number, lower = self._symbols.setdefault(symbol, len(self._symbols)), self.heights[below]
        height = height or lower + 1
        if (key := below << 64 | height << 32 | number) not in self._rows:
            self._rows[key] = self._add(number, self.threads[below], below if lower else NONE, height)
        return self._rows[key]

    def _add(self, symbol: int, thread: int, parent: int, height: int) -> int:
        self._locations.append(symbol)
        self.threads.append(thread)
        self._parents.append(parent)
        self.heights.append(height)
        return len(self.threads) - 1

    def of_cell(self, source: Source, cell: int) -> int:
        line = []
        while cell not in source.rows and source.paths and (link := source.paths.link(cell)):
            line.append((cell, link[1]))
            cell = link[0]
        row = source.rows[cell] if cell in source.rows else self.empty(source.thread)
        for cell, symbol in reversed(line):
            row = source.rows[cell] = self.on(row, symbol)
        return row

    def of_tally(self, source: Source, cell: int, anchor: int, height: int = 0) -> int:
        """With no height, it is taken that one frame is missing."""
        row = self.of_cell(source, anchor)
        height = max(height or self.heights[row] + 2, self.heights[row] + 1)
        if height > self.heights[row] + 1:
            row = self.on(row, FOLDED_PATHS)
        paths = source.paths
        return self.on(row, paths.symbol(paths.tallied.get(cell, 0)) if paths else OTHER_PROCEDURES, height)

    def mark_last(self, source: Source, record: ThreadRecord, *, stays: bool) -> None:
        is_tally = source.paths and record.current in source.paths.tallied
        row = self.of_tally(source, record.current, record.anchor) if is_tally else self.of_cell(source, record.current)
        self.last.add(row)
        if stays:
            self.stays[source.thread] = min(record.last, 2**62), row

    def note_lines(self, row: int, lines: Iterable[int]) -> None:
        """The lines are those of the stack's innermost frames, and 0 where one is not known."""
        for line in lines:
            if row == NONE:
                break
            self.lines |= {row: line} if line else {}
            row = self._parents[row]

    def of_events(self, written: Written, sources: list[Source], source_of_block: Column) -> Column:
        keys = source_of_block[written.block] << CELL_BITS | written.cell
        distinct, inverse = np.unique(keys, return_inverse=True)
        found = [self.of_cell(sources[key >> CELL_BITS], key & (1 << CELL_BITS) - 1) for key in distinct.tolist()]
        rows = np.array(found, np.int64)[inverse]
        if len(written.folded):
            folds = np.stack([keys[written.folded], written.anchor << 32 | written.height], axis=1)
            distinct, inverse = np.unique(folds.view("V16").ravel(), return_inverse=True)
            found = [
                self.of_tally(sources[key >> CELL_BITS], key & (1 << CELL_BITS) - 1, *divmod(where, 1 << 32))
                for key, where in distinct.view(np.int64).reshape(-1, 2).tolist()
            ]
            rows[written.folded] = np.array(found, np.int64)[inverse]
        return rows
