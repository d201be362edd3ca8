"""Call statistics on their way into a collection, and adding up those of several data areas."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np

from pex.model.calls import Calls, CallTree, ProcedureTable
from pex.model.columns import NONE
from pex.model.job import Usage
from pex.model.symbol import Symbol
from pex.session.process_table import JobKey

THREADS_KEPT_APART = 128
ROWS_KEPT_APART = 200_000

SomeCalls = TypeVar("SomeCalls", bound=Calls)


@dataclass
class CountedThread:
    job: JobKey
    tid: int | None
    name: str
    usage: Usage
    has_evicted: bool = False
    """Some of its rows of the flat table have gone to those of no single thread."""


@dataclass
class CountedArea:
    name: str
    job: JobKey
    runtime: str
    io: Usage
    """The job's file I/O that is not in the journal."""
    overhead_ns: int
    site_uid: int
    """Of the site that accounts for its storage."""
    storage_bytes: int


@dataclass
class Counts:
    areas: list[CountedArea] = field(default_factory=list)
    threads: list[CountedThread] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    tree: CallTree = field(default_factory=CallTree)
    procedures: ProcedureTable = field(default_factory=ProcedureTable)

    def largest_total(self) -> float:
        """No sum of its figures of one kind is larger."""
        tree, table = self.tree, self.procedures
        of_tree = tree.calls, tree.calls_made, *tree.inline.values()
        of_table = table.calls, table.calls_made, *table.inline.values(), *table.cumulative.values()
        sums = (max(float(column.sum(dtype=np.float64)) for column in each) for each in (of_tree, of_table))
        return sum(sums) + sum(max(area.overhead_ns, area.storage_bytes, *area.io.values()) for area in self.areas)


def add_up(parts: list[Counts], *, merge_jobs: bool) -> Counts:
    """One symbol table for all. With `merge_jobs`, threads stay apart only for as long as that takes little room."""
    total = Counts()
    numbers: dict[Symbol, int] = {}
    trees: list[CallTree] = []
    tables: list[ProcedureTable] = []
    rows = 0
    for part in parts:
        symbol = np.array([numbers.setdefault(symbol, len(numbers)) for symbol in part.symbols], np.int64)
        thread = np.arange(len(total.threads), len(total.threads) + len(part.threads) + 1)
        thread[-1] = NONE
        if merge_jobs:
            thread[_threads_kept_apart(part, len(total.threads), rows) :] = NONE
        parent = np.where(part.tree.parent == NONE, NONE, part.tree.parent + sum(map(len, trees)))
        trees.append(
            replace(part.tree, symbol=symbol[part.tree.symbol], thread=thread[part.tree.thread], parent=parent)
        )
        tables.append(
            replace(part.procedures, symbol=symbol[part.procedures.symbol], thread=thread[part.procedures.thread])
        )
        total.areas += part.areas
        total.threads += part.threads
        rows += len(part.tree) + len(part.procedures)
    total.symbols = list(numbers)
    total.tree, total.procedures = _joined(trees, CallTree()), _joined(tables, ProcedureTable()).merged()
    if (total.tree.thread == NONE).any():
        total.tree = total.tree.merged()
    return total


def _threads_kept_apart(part: Counts, threads_before: int, rows_before: int) -> int:
    """How many of its first threads. A job's are all kept apart, or none."""
    rows = np.bincount(np.concatenate([part.tree.thread, part.procedures.thread]) + 1, minlength=len(part.threads) + 1)
    before = (rows_before + np.cumsum(rows) - rows[0]).tolist()
    for number, thread in enumerate(part.threads):
        is_full = before[number] and (threads_before + number >= THREADS_KEPT_APART or before[number] > ROWS_KEPT_APART)
        if is_full and (number == 0 or thread.job != part.threads[number - 1].job):
            return number
    return len(part.threads)


def _joined(parts: list[SomeCalls], empty: SomeCalls) -> SomeCalls:
    parts = [part for part in parts if len(part)]
    if len(parts) <= 1:
        return parts[0] if parts else empty
    columns: dict[str, Any] = {}
    for member in fields(empty):
        values = [getattr(part, member.name) for part in parts]
        if isinstance(values[0], dict):
            columns[member.name] = {name: np.concatenate([value[name] for value in values]) for name in values[0]}
        else:
            columns[member.name] = np.concatenate(values)
    return replace(empty, **columns)
