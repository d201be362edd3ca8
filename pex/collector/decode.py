"""From a data area's nodes to call statistics: checked, in nanoseconds, and with open frames brought up to date."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.collector.area import Area, DamagedArea, figure_rows
from pex.collector.counts import CountedArea, CountedThread, Counts
from pex.collector.layout import FIGURES, FOLDED_PROCEDURE, RegionKind, ThreadRecord
from pex.collector.lives import Life
from pex.collector.open_frames import uncharged
from pex.collector.timeline import Timeline
from pex.collector.untrusted import LARGEST_FIGURE, figure, file_io, text
from pex.model.calls import NONE, CallTree, Column, Figures, ProcedureTable, sum_by
from pex.model.symbol import FOLDED_PATHS, OTHER_PROCEDURES


def decode(name: str, area: Area, life: Life, timeline: Timeline, now: int, *, hierarchical: bool) -> Counts:
    return _Decoder(area, life, timeline, now).counts(name, hierarchical)


class _Decoder:
    def __init__(self, area: Area, life: Life, timeline: Timeline, now: int) -> None:
        self.area, self.life, self.timeline = area, life, timeline
        self.records = area.threads
        self.paths, self.tallies = area.paths, area.tallies
        self.path_figures, self.tally_figures = area.inline(self.paths), area.inline(self.tallies["node"])
        self.path_parent = area.rows(RegionKind.PATHS, self.paths["parent"])
        self.path_parent[self.path_parent >= np.arange(len(self.paths))] = NONE
        self.roots = self._record_rows(RegionKind.PATHS, "root")
        self.path_thread = self._threads_of_paths()
        owner = area.rows(RegionKind.THREADS, self.tallies["thread"])
        self.tally_thread = np.where(np.append(self.roots, NONE)[owner] != NONE, owner, NONE)
        self.totals = figure_rows(b"".join(bytes(record.totals) for record in self.records)).copy()
        self.path_is_open = np.zeros(len(self.paths), np.int64)
        self._charge_open_frames(now)
        self.symbols = [FOLDED_PATHS, OTHER_PROCEDURES]
        self.unspent_ns = 0
        """The cost that could not be removed, because no time is negative."""

    def _record_rows(self, kind: RegionKind, field: str) -> Column:
        return self.area.rows(kind, np.array([getattr(record, field) for record in self.records], np.int64))

    def _threads_of_paths(self) -> Column:
        """NONE for a path that does not lead up to a thread's root."""
        top = np.where(self.path_parent == NONE, np.arange(len(self.paths)), self.path_parent)
        while not np.array_equal(top, higher := top[top]):
            top = higher
        thread = np.full(len(self.paths), NONE)
        thread[self.roots[self.roots != NONE]] = np.flatnonzero(self.roots != NONE)
        return thread[top]

    def _charge_open_frames(self, now: int) -> None:
        on_path, on_tally = (
            self._record_rows(RegionKind.PATHS, "current"),
            self._record_rows(RegionKind.TALLIES, "current"),
        )
        deepest = np.where(on_tally != NONE, self._record_rows(RegionKind.PATHS, "anchor"), on_path)
        for thread, record in enumerate(self.records):
            if record.current == record.root or self.roots[thread] == NONE:
                continue
            gap = uncharged(record, self.life, self.timeline, now)
            self.totals[thread, :2] += gap
            for figures, row in ((self.path_figures, on_path[thread]), (self.tally_figures, on_tally[thread])):
                if row != NONE:
                    figures[row, :2] += gap
            row = deepest[thread]
            while row != NONE and not self.path_is_open[row]:
                self.path_is_open[row] = 1
                row = self.path_parent[row]

    def _cumulative(self, rows: Column) -> Column:
        """Of tallies."""
        tallies = self.tallies[rows]
        closed, on_entry = (figure_rows(tallies[name].tobytes()) for name in ("cumulative", "on_entry"))
        is_open = (tallies["active"] > 0) & (tallies["outermost"] > 0)
        growth = np.maximum(self.totals[self.tally_thread[rows]] - on_entry, 0)
        return np.asarray(closed + growth * is_open[:, None], np.int64)

    def _symbol_numbers(self, procedures: NDArray[Any]) -> Column:
        """A name that the job had not finished writing counts as one of the other procedures."""
        used, position = np.unique(procedures, return_inverse=True)
        first = len(self.symbols)
        self.symbols += [self.area.symbols.get(number, OTHER_PROCEDURES) for number in used.tolist()]
        return np.asarray(first + position, np.int64)

    def _figures(self, raw: Column) -> Figures:
        """CPU may still be negative."""
        _check_plausible(raw)
        figures = {name: np.maximum(raw[:, column], 0) for column, name in enumerate(FIGURES)}
        figures["cpu"] = ((raw[:, 0] - figures["wait"]) / self.timeline.ticks_per_ns).astype(np.int64)
        figures["wait"] = (figures["wait"] / self.timeline.ticks_per_ns).astype(np.int64)
        return figures

    def _finish(self, figures: Figures) -> None:
        self.unspent_ns -= int(np.minimum(figures["cpu"], 0).sum())
        figures["cpu"] = np.maximum(figures["cpu"], 0)
        figures["elapsed"] = figures["cpu"] + figures["wait"]

    def _table(self) -> ProcedureTable:
        nodes = self.tallies["node"]
        is_used = (nodes["calls"] > 0) | (self.tally_figures != 0).any(axis=1)
        rows = np.flatnonzero((self.tally_thread != NONE) & (nodes["procedure"] != FOLDED_PROCEDURE) & is_used)
        inline, cumulative = self._figures(self.tally_figures[rows]), self._figures(self._cumulative(rows))
        self._finish(inline)
        if len(self.paths) - np.count_nonzero(self.path_parent == NONE) == 0:  # No outer call can be in the tree.
            cumulative = {name: np.maximum(column, inline[name]) for name, column in cumulative.items()}
        cumulative["cpu"] = np.maximum(cumulative["cpu"], 0)
        cumulative["elapsed"] = cumulative["cpu"] + cumulative["wait"]
        return ProcedureTable(
            symbol=self._symbol_numbers(nodes["procedure"][rows]),
            thread=self.tally_thread[rows],
            calls=_count(nodes["calls"][rows]),
            calls_made=_count(self.tallies["calls_made"][rows]),
            unfinished=(self.tallies["active"][rows] > 0).astype(np.int64),
            inline=inline,
            cumulative=cumulative,
        )

    def _tree(self) -> CallTree:
        """The paths, without the threads' roots, and then the folds."""
        paths = np.flatnonzero((self.path_thread != NONE) & (self.path_parent != NONE))
        nodes = self.tallies["node"]
        anchor = self.area.rows(RegionKind.PATHS, nodes["parent"])
        is_fold = (
            (nodes["procedure"] == FOLDED_PROCEDURE) & (self.tallies["outermost"] > 0) & (self.tally_thread != NONE)
        )
        folds = np.flatnonzero(is_fold & (np.append(self.path_thread, NONE)[anchor] == self.tally_thread))
        fold_is_open = self.tallies["active"][folds] > 0
        tallied = _count(np.array([record.tallied_calls for record in self.records], np.uint64))
        open_calls = np.maximum(tallied[self.tally_thread[folds]] - _count(self.tallies["calls_on_entry"][folds]), 0)
        fold_calls = _count(nodes["calls"][folds]) + open_calls * fold_is_open
        calls_into_fold = np.minimum(_count(self.tallies["calls_made"][folds]), fold_calls)

        row_of_path = np.full(len(self.paths), NONE)
        row_of_path[paths] = np.arange(len(paths))
        parent = row_of_path[np.concatenate([self.path_parent[paths], anchor[folds]])]
        path_calls = _count(self.paths["calls"][paths])
        calls_made = sum_by(parent, np.concatenate([path_calls, calls_into_fold]), len(parent) + 1)[:-1]
        calls_made[len(paths) :] = fold_calls - calls_into_fold
        tree = CallTree(
            symbol=np.concatenate(
                [self._symbol_numbers(self.paths["procedure"][paths]), np.zeros(len(folds), np.int64)]
            ),
            thread=np.concatenate([self.path_thread[paths], self.tally_thread[folds]]),
            parent=parent,
            calls=np.concatenate([path_calls, fold_calls]),
            calls_made=calls_made,
            unfinished=np.concatenate([self.path_is_open[paths], fold_is_open]),
            inline=self._figures(np.concatenate([self.path_figures[paths], self._cumulative(folds)])),
        )
        _pass_deficits_up(tree)
        self._finish(tree.inline)
        return tree

    def _thread_name(self, record: ThreadRecord) -> str:
        """A native thread is usually named after its first call. The agent looks again only when it ends."""
        meter = self.life.sighting.threads.get(record.tid) if self.life.sighting else None
        is_running_native = not self.area.header.runtime and record.current != record.root
        return meter.name if meter and is_running_native and not self.life.ended_tick else text(record.name)

    def counts(self, name: str, hierarchical: bool) -> Counts:
        table = self._table()
        if hierarchical:
            self.unspent_ns = 0  # The table only repeats what the folds hold.
        tree = self._tree() if hierarchical else CallTree()
        whole = tree if hierarchical else table
        kept = np.flatnonzero(np.bincount(np.concatenate([tree.thread, table.thread])))
        tree.thread, table.thread = np.searchsorted(kept, tree.thread), np.searchsorted(kept, table.thread)
        sums = {metric: sum_by(whole.thread, column, len(kept)) for metric, column in whole.inline.items()}
        header = self.area.header
        job = header.pid, header.born
        threads = []
        for row, record in enumerate(self.records[index] for index in kept):
            usage = {metric: int(column[row]) for metric, column in sums.items()}
            if record.pooled:
                threads.append(CountedThread(job, None, f"({record.pooled + 1} threads)", usage))
            else:
                threads.append(CountedThread(job, max(record.tid, 0), self._thread_name(record), usage))
        overhead_ns = self.timeline.ns(figure(sum(record.overhead for record in self.records if record.root)))
        storage = figure(sum(region.reserved for region in header.regions))
        summary = CountedArea(
            name, job, text(header.runtime), file_io(header.io), max(0, overhead_ns - self.unspent_ns), storage
        )
        return Counts([summary], threads, self.symbols, tree, table)


def _pass_deficits_up(tree: CallTree) -> None:
    """Where more cost was removed from a tiny procedure than it took, its caller kept too much. The sum stays true."""
    cpu = tree.inline["cpu"]
    for rows in reversed(list(tree.levels())[1:]):
        short = rows[cpu[rows] < 0]
        np.add.at(cpu, tree.parent[short], cpu[short])
        cpu[short] = 0


def _count(column: NDArray[Any]) -> Column:
    _check_plausible(column)
    return column.astype(np.int64)


def _check_plausible(numbers: NDArray[Any]) -> None:
    """Their sums are checked once they are in nanoseconds, with those of the other areas."""
    if numbers.size and max(-int(numbers.min()), int(numbers.max())) > LARGEST_FIGURE:
        raise DamagedArea
