"""Builds a collection's tables from imported jobs and the paths below each."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from pex.model.columns import NONE, Column, sum_by
from pex.model.job import Job, Thread, Usage
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol
from pex.records.errors import Invalid
from pex.records.schema.kinds import LARGEST

HUNDREDTH_NS = 10_000_000
UNNAMED = "(unnamed)"


class ImportBuilder:
    """Each job has one thread, which stands for all its work, and its own rows from the root down."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.starts: list[int] = []
        """Each job's start, as `clock.local_time` gives it."""
        self.threads: list[Thread] = []
        self.symbols: dict[Symbol, int] = {}
        self._columns = defaultdict[str, "array[int]"](partial(array, "q"))
        self._figures = defaultdict[str, "array[int]"](partial(array, "q"))
        self._rows: dict[tuple[int, int], int] = {}
        """The rows of the latest job, by parent and symbol."""

    def add_job(self, job: Job, start: int) -> None:
        self.starts.append(start)
        self.threads.append(Thread(len(self.jobs), None, "", job.usage))
        self.jobs.append(job)
        self._rows = {}

    def add_path(self, path: Sequence[Symbol], calls: int, figures: Usage, *, unfinished: bool = False) -> None:
        """Gives the latest job's calls and figures to the end of the path. The rows above it made those calls."""
        columns, usage, row = self._columns, self.jobs[-1].usage, NONE
        for symbol in path:
            if row != NONE:
                columns["calls_made"][row] += calls
            row = self._row(row, self.symbols.setdefault(symbol, len(self.symbols)))
        columns["calls"][row] += calls
        columns["unfinished"][row] += unfinished
        for metric, figure in figures.items():
            usage[metric] = usage.get(metric, 0) + figure
            if usage[metric] > LARGEST:
                raise Invalid(f"the {metric} figures of {self.jobs[-1].name} are too large")
            self._figures[metric].extend((row, figure))

    def _row(self, parent: int, symbol: int) -> int:
        columns = self._columns
        row = self._rows.setdefault((parent, symbol), len(columns["symbol"]))
        if row == len(columns["symbol"]):
            for name, value in (("symbol", symbol), ("parent", parent), ("thread", len(self.jobs) - 1)):
                columns[name].append(value)
            for name in ("calls", "calls_made", "unfinished"):
                columns[name].append(0)
        return row

    def tree(self) -> StackTable:
        columns = {name: np.array(values, np.int64) for name, values in self._columns.items()}
        inline: dict[str, Column] = {}
        for metric, pairs in self._figures.items():
            rows, figures = np.array(pairs, np.int64).reshape(-1, 2).T
            inline[metric] = sum_by(rows, figures, len(columns["symbol"]))
        return StackTable(columns.pop("symbol"), columns.pop("thread"), columns.pop("parent"), columns | inline)
