"""A trace's call stacks, made from the paths in its jobs' data areas as events turn out to need them."""

from dataclasses import dataclass, field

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
        paths, tallies = area.paths, area.tallies["node"]
        cells = area.cells(ChunkKind.PATHS)
        is_below = (area.rows(ChunkKind.PATHS, paths["parent"]) != NONE) & (paths["parent"] < cells)
        links = zip(paths["parent"][is_below].tolist(), paths["procedure"][is_below].tolist(), strict=True)
        self.above = dict(zip(cells[is_below].tolist(), links, strict=True))
        """By cell: the parent's cell and the procedure's number. A thread's root is not here."""
        self.tallied = dict(zip(area.cells(ChunkKind.TALLIES).tolist(), tallies["procedure"].tolist(), strict=True))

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
    def __init__(self, symbols: list[Symbol]) -> None:
        """Adds to `symbols` those that it lacks."""
        self._symbols = symbols
        self._symbol_numbers = {symbol: number for number, symbol in enumerate(symbols)}
        self._rows: dict[tuple[int, int, int, int], int] = {}
        self.heights: list[int] = []
        self.threads: list[int] = []
        self.last: set[int] = set()
        self.stays: dict[int, tuple[int, int]] = {}
        """By thread: the tick of its last hook, and its stack from then on."""

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self) -> list[tuple[int, int, int, int]]:
        """The symbol, thread, parent and height of each."""
        return list(self._rows)

    def table(self) -> StackTable:
        symbol, thread, parent, height = np.array(self.rows(), np.int64).reshape(-1, 4).T
        is_last = np.zeros(len(self), np.int64)
        is_last[list(self.last)] = 1
        return StackTable(symbol, thread, parent, labels={HEIGHT.name: height, IS_LAST.name: is_last})

    def empty(self, thread: int) -> int:
        return self._row(NONE, thread, NONE, 0)

    def on(self, below: int, symbol: Symbol, height: int = 0) -> int:
        """One procedure higher, unless a height is given."""
        if (number := self._symbol_numbers.get(symbol)) is None:
            number = self._symbol_numbers[symbol] = len(self._symbols)
            self._symbols.append(symbol)
        lower = self.heights[below]
        return self._row(number, self.threads[below], below if lower else NONE, height or lower + 1)

    def _row(self, symbol: int, thread: int, parent: int, height: int) -> int:
        row = self._rows.setdefault((symbol, thread, parent, height), len(self._rows))
        if row == len(self.threads):
            self.threads.append(thread)
            self.heights.append(height)
        return row

    def of_cell(self, source: Source, cell: int) -> int:
        line = []
        while cell not in source.rows and source.paths and (link := source.paths.above.get(cell)):
            line.append((cell, source.paths.symbol(link[1])))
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

    def of_events(self, written: Written, sources: list[Source], source_of_block: Column) -> Column:
        keys = source_of_block[written.block] << CELL_BITS | written.events.stack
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
