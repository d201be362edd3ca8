"""Call statistics on their way into a collection, and adding up those of several data areas."""

from dataclasses import dataclass, field

import numpy as np

from pex.model.columns import NONE
from pex.model.job import Usage
from pex.model.slowest import only_slowest
from pex.model.sql import Executions, added_up, renumbered
from pex.model.stacks import StackTable, joined_stacks
from pex.model.symbol import Symbol
from pex.session.process_table import JobKey

THREADS_KEPT_APART = 128
ROWS_KEPT_APART = 200_000


@dataclass
class CountedThread:
    job: JobKey
    tid: int | None
    name: str
    usage: Usage
    has_evicted: bool = False
    """Whether some of the thread's rows of the flat table have gone to those of no single thread."""


@dataclass
class CountedArea:
    name: str
    job: JobKey
    runtime: str
    io: Usage
    """The job's file I/O that is not in the journal."""
    overhead_ns: int
    site_uid: int
    """The user of the site that accounts for the area's storage."""
    storage_bytes: int
    last_tick: int
    """Of its threads' latest event."""


@dataclass
class Counts:
    areas: list[CountedArea] = field(default_factory=list)
    threads: list[CountedThread] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    tree: StackTable = field(default_factory=StackTable)
    procedures: StackTable = field(default_factory=StackTable)
    sql: list[Executions] = field(default_factory=list)
    slowest: StackTable = field(default_factory=StackTable)

    def largest_total(self) -> float:
        """No sum of its figures of one kind is larger."""
        tree, table = self.tree, self.procedures
        of_tree, of_table = tree.metrics.values(), (*table.metrics.values(), *table.cumulative.values())
        sums = (
            max((float(column.sum(dtype=np.float64)) for column in each), default=0) for each in (of_tree, of_table)
        )
        of_sql = sum(max(row.calls, row.elapsed_ns) for row in self.sql)
        return (
            sum(sums)
            + of_sql
            + sum(max(area.overhead_ns, area.storage_bytes, *area.io.values()) for area in self.areas)
        )


def add_up(parts: list[Counts], *, merge_jobs: bool) -> Counts:
    """One symbol table for all. With `merge_jobs`, threads stay apart only for as long as that takes little room."""
    total = Counts()
    numbers: dict[Symbol, int] = {}
    trees: list[StackTable] = []
    tables: list[StackTable] = []
    slowest: list[StackTable] = []
    rows = 0
    for part in parts:
        symbol = np.array([numbers.setdefault(symbol, len(numbers)) for symbol in part.symbols], np.int64)
        thread = np.arange(len(total.threads), len(total.threads) + len(part.threads) + 1)
        thread[-1] = NONE
        slowest.append(part.slowest.renumbered(symbol, thread))
        if merge_jobs:
            thread[_threads_kept_apart(part, len(total.threads), rows) :] = NONE
        trees.append(part.tree.renumbered(symbol, thread))
        tables.append(part.procedures.renumbered(symbol, thread))
        total.sql += renumbered(part.sql, symbol.tolist(), thread.tolist())
        total.areas += part.areas
        total.threads += part.threads
        rows += len(part.tree) + len(part.procedures)
    total.symbols, total.sql = list(numbers), added_up(total.sql)
    total.tree, total.procedures = joined_stacks(trees), joined_stacks(tables).merged()[0]
    total.slowest = only_slowest(joined_stacks(slowest))
    if (total.tree.thread == NONE).any():
        total.tree = total.tree.merged()[0]
    return total


def _threads_kept_apart(part: Counts, threads_before: int, rows_before: int) -> int:
    """How many of the part's first threads are kept apart. A job's are all kept apart, or none."""
    rows = np.bincount(np.concatenate([part.tree.thread, part.procedures.thread]) + 1, minlength=len(part.threads) + 1)
    before = (rows_before + np.cumsum(rows) - rows[0]).tolist()
    for number, thread in enumerate(part.threads):
        is_full = before[number] and (threads_before + number >= THREADS_KEPT_APART or before[number] > ROWS_KEPT_APART)
        if is_full and (number == 0 or thread.job != part.threads[number - 1].job):
            return number
    return len(part.threads)
