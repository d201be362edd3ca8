"""From data areas' nodes to call statistics: checked, in nanoseconds, and with open frames brought up to date."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pex.abi.area import FOLDED_PROCEDURE, ChunkKind, ProcedureTotals, ThreadRecord
from pex.abi.fields import FIGURES
from pex.collectors.calls.area import Areas, DamagedArea, figure_rows
from pex.collectors.calls.breakdowns import PART_NAMES, balanced_causes, part_figures
from pex.collectors.calls.causes import Causes, ThreadWaits
from pex.collectors.calls.deficits import clamp_cpu, pass_up, pool_by_procedure, spread_over_threads
from pex.collectors.calls.errors import Gaps, cumulative_errors, hook_costs
from pex.collectors.calls.latencies import decode_latencies
from pex.collectors.calls.open_frames import uncharged
from pex.collectors.calls.slowest import SlowestDecoder
from pex.collectors.calls.sql import decode_executions
from pex.collectors.calls.tasks import add_awaits, without_links
from pex.collectors.counts import CountedArea, CountedThread, Counts
from pex.model.columns import NONE, Column, Figures, distinct, sum_by
from pex.model.forest import along_paths
from pex.model.latencies import Latencies
from pex.model.metrics import STARTS_TASK
from pex.model.sql import renumbered
from pex.model.stacks import StackTable
from pex.model.symbol import FOLDED_PATHS, OTHER_PROCEDURES, SymbolKind
from pex.process.untrusted import LARGEST_FIGURE, figure, file_io, text
from pex.session.name_table import NameTable
from pex.session.process_table import ProcessEntry
from pex.session.timeline import Timeline

_USAGE = (*FIGURES, "cpu", *PART_NAMES)
_PATHS_IN_BLOCK = 16384
"""Paths are converted this many at a time, so that the steps in between stay in the processor's caches."""


def decode_evicted(table: NameTable, timeline: Timeline) -> Counts:
    """The tallies that threads gave up for want of storage. They belong to no single thread."""
    found = dict(table.totals())
    totals = np.frombuffer(b"".join(map(bytes, found.values())), np.dtype(ProcedureTotals))
    inline = _figures(figure_rows(totals["inline_figures"]), totals["inline_parts"], timeline)
    cumulative = _figures(figure_rows(totals["cumulative"]), totals["cumulative_parts"], timeline)
    spread_over_threads(inline, np.zeros(len(totals), np.int64))
    clamp_cpu(cumulative)
    inline = _counts(_count(totals["calls"]), _count(totals["calls_made"]), np.zeros(len(totals), np.int64)) | inline
    inline |= Gaps.of_sums(inline).errors()
    procedures = StackTable(
        location=np.arange(len(totals)),
        thread=np.full(len(totals), NONE),
        parent=np.full(len(totals), NONE),
        metrics=inline,
        cumulative=cumulative | cumulative_errors(inline, cumulative["cpu"], np.zeros(len(totals), np.int64)),
        latencies=Latencies.bounds(np.arange(len(totals))),
    )
    return Counts(symbols=[table.symbol(procedure) for procedure in found], procedures=procedures)


class Decoder:
    """`processes`, and the `names` that `counts` takes, have one entry for each area."""

    def __init__(self, areas: Areas, processes: Sequence[ProcessEntry], timeline: Timeline, now: int) -> None:
        self.areas, self.processes, self.timeline = areas, processes, timeline
        self.records, self.paths, self.tallies = areas.records, areas.paths, areas.tallies
        self.area_of_thread = areas.areas_of(ChunkKind.THREADS)
        self.path_times, self.tally_figures = areas.inline(self.paths, 2), areas.inline(self.tallies["node"])
        add_awaits(areas, processes, timeline, now)
        self.path_parts = areas.parts(ChunkKind.PATHS, len(self.paths))
        self.fold_parts = areas.parts(ChunkKind.FOLDS, len(areas.folds))
        self.tally_parts = areas.parts(ChunkKind.TALLIES, len(self.tallies))
        self.cumulative_parts = areas.parts(ChunkKind.TALLIES, len(self.tallies), cumulative=True)
        self.path_parent = areas.rows(ChunkKind.PATHS, self.paths["parent"])
        self.path_parent[self.path_parent >= np.arange(len(self.paths))] = NONE
        self.roots = areas.rows(ChunkKind.PATHS, self.records["root"])
        self.path_thread, self.path_depth = self._threads_and_depths()
        owner = areas.rows(ChunkKind.THREADS, self.tallies["thread"])
        self.tally_thread = np.where(np.append(self.roots, NONE)[owner] != NONE, owner, NONE)
        self.totals = figure_rows(self.records["totals"]).copy()
        self.path_is_open = np.zeros(len(self.paths), np.int64)
        self._complete_causes(self._charge_open_frames(now))
        self.path_gaps, self.tally_gaps = self._gaps()
        self.hook_costs = hook_costs(
            self.records["overhead"] / timeline.ticks_per_ns,
            np.array([not header.runtime for header in areas.headers], bool)[self.area_of_thread],
            self.records["was_profiled"] > 0,
            np.append(self.path_thread, self.tally_thread),
            np.append(self.path_gaps.number, self.tally_gaps.number),
        )

        self.symbols = [FOLDED_PATHS, OTHER_PROCEDURES]
        self.slowest = StackTable()
        self.unspent_ns = np.zeros(len(self.records), np.int64)
        """For each thread, the cost that could not be removed, because no time is negative."""

    def _threads_and_depths(self) -> tuple[Column, Column]:
        """One pass finds both, as the halves of a sum. A path that does not lead up to a root has the thread NONE."""
        steps = np.zeros(len(self.paths), np.int64)
        steps[self.roots[self.roots != NONE]] = (np.flatnonzero(self.roots != NONE) + 1) << 32
        sums = along_paths(self.path_parent, np.where(self.path_parent == NONE, steps, 1))
        return (sums >> 32) - 1, sums & 0xFFFFFFFF

    def _charge_open_frames(self, now: int) -> Column:
        """Returns each thread's elapsed and wait ticks since its last event."""
        areas, records = self.areas, self.records
        threads = np.flatnonzero((records["current"] != records["root"]) & (self.roots != NONE))
        jobs = zip(threads.tolist(), self.area_of_thread[threads].tolist(), strict=True)
        counts = np.bincount(self.area_of_thread[self.roots != NONE])
        open_ticks = [
            uncharged(areas.threads[thread], self.processes[area], self.timeline, now, is_alone=counts[area] == 1)
            for thread, area in jobs
        ]
        gaps = np.array(open_ticks, np.int64).reshape(-1, 2)
        on_path, on_tally = (
            areas.rows(kind, records["current"][threads]) for kind in (ChunkKind.PATHS, ChunkKind.TALLIES)
        )
        self.totals[threads, :2] += gaps
        for figures, rows in ((self.path_times, on_path), (self.tally_figures, on_tally)):
            figures[rows[rows != NONE], :2] += gaps[rows != NONE]
        rows = np.where(on_tally != NONE, areas.rows(ChunkKind.PATHS, records["anchor"][threads]), on_path)
        while len(rows := rows[rows != NONE]):
            self.path_is_open[rows] = 1
            rows = self.path_parent[rows]
        open_gaps = np.zeros((len(records), 2), np.int64)
        open_gaps[threads] = gaps
        return open_gaps

    def _complete_causes(self, open_gaps: Column) -> None:
        areas, tallies, current = self.areas, self.tallies, self.records["current"]
        fold_thread = np.append(self.path_thread, NONE)[areas.rows(ChunkKind.PATHS, areas.folds["node"]["parent"])]
        is_fold, is_active = tallies["node"]["procedure"] == FOLDED_PROCEDURE, tallies["active"] > 0
        open_folds = areas.rows(ChunkKind.FOLDS, tallies["node"]["parent"][is_fold & is_active])
        open_tallies = np.flatnonzero(~is_fold & is_active & (tallies["outermost"] > 0))

        def causes(kind: ChunkKind, parts: Column, thread: Column, open_rows: Column, whole: bool = False) -> Causes:
            switches = areas.parts(kind, len(parts), cumulative=whole, field="switches")
            _check_plausible(parts)
            return Causes(parts, switches, thread, open_rows[open_rows != NONE])

        processes = [self.processes[area] for area in self.area_of_thread.tolist()]
        ThreadWaits(areas, processes, open_gaps, self.timeline.ticks_per_ns).complete(
            causes(ChunkKind.PATHS, self.path_parts, self.path_thread, areas.rows(ChunkKind.PATHS, current)),
            causes(ChunkKind.FOLDS, self.fold_parts, fold_thread, open_folds),
            causes(ChunkKind.TALLIES, self.tally_parts, self.tally_thread, areas.rows(ChunkKind.TALLIES, current)),
            causes(ChunkKind.TALLIES, self.cumulative_parts, self.tally_thread, open_tallies, whole=True),
        )

    def _gaps(self) -> tuple[Gaps, Gaps]:
        """Those of the paths, and those of the tallies."""
        paths, folds, ticks_per_ns = self.paths, self.areas.folds, self.timeline.ticks_per_ns
        callers = np.append(self.path_parent, self.areas.rows(ChunkKind.PATHS, folds["node"]["parent"]))
        calls_made = np.bincount(callers + 1, np.append(paths["calls"], folds["entries"]), len(paths) + 1)[1:]
        path_cpu, tally_cpu = (each[:, 0] - each[:, 1] for each in (self.path_times, self.tally_figures))
        return (
            Gaps.of_nodes(paths, calls_made, path_cpu, ticks_per_ns),
            Gaps.of_nodes(self.tallies["node"], self.tallies["calls_made"], tally_cpu, ticks_per_ns),
        )

    def _errors(self, gaps: Gaps, rows: Column | slice, threads: Column) -> Figures:
        return Gaps(*(column[rows] for column in gaps)).errors(*(column[threads] for column in self.hook_costs))

    def _growth(self, rows: Column) -> Column:
        """The growth of the totals of these tallies' threads, since the tallies were entered."""
        growth: Column = self.totals[self.tally_thread[rows]] - figure_rows(self.tallies["on_entry"][rows])
        return np.maximum(growth, 0)

    def _symbol_numbers(self, procedures: NDArray[Any]) -> Column:
        used, position = distinct(procedures.astype(np.int64))
        first = len(self.symbols)
        self.symbols += map(self.areas.names.symbol, used.tolist())
        return np.asarray(first + position, np.int64)

    def _finish(self, figures: Figures, threads: Column) -> None:
        self.unspent_ns = sum_by(threads, -np.minimum(figures["cpu"], 0), len(self.records))
        clamp_cpu(figures)

    def _table(self, hierarchical: bool) -> StackTable:
        nodes, is_active = self.tallies["node"], self.tallies["active"] > 0
        is_used = (nodes["calls"] > 0) | self.tally_figures.any(axis=1) | self.tally_parts.any(axis=1)
        rows = np.flatnonzero((self.tally_thread != NONE) & (nodes["procedure"] != FOLDED_PROCEDURE) & is_used)
        threads, is_open = self.tally_thread[rows], (is_active & (self.tallies["outermost"] > 0))[rows]
        whole = figure_rows(self.tallies["cumulative"][rows]) + self._growth(rows) * is_open[:, None]
        inline = _figures(self.tally_figures[rows], self.tally_parts[rows], self.timeline)
        cumulative = _figures(whole, self.cumulative_parts[rows], self.timeline)
        (spread_over_threads if hierarchical else self._finish)(inline, threads)
        has_paths = np.isin(threads, self.path_thread[self.path_parent != NONE])  # An outer call may be in the tree.
        cumulative = {name: np.where(has_paths, own, np.maximum(own, inline[name])) for name, own in cumulative.items()}
        cumulative |= balanced_causes(cumulative, cumulative["wait"])
        clamp_cpu(cumulative)
        calls, calls_made = _count(nodes["calls"][rows]), _count(self.tallies["calls_made"][rows])
        inline = _counts(calls, calls_made, is_active[rows].astype(np.int64)) | inline
        inline |= self._errors(self.tally_gaps, rows, threads)
        return StackTable(
            location=self._symbol_numbers(nodes["procedure"][rows]),
            thread=threads,
            parent=np.full(len(rows), NONE),
            metrics=inline,
            cumulative=cumulative | cumulative_errors(inline, cumulative["cpu"], threads),
            latencies=decode_latencies(self.areas, ChunkKind.TALLIES, rows),
        )

    def _folds(self) -> StackTable:
        """The folds that were ever entered. Their parents are rows of `paths`."""
        folds, nodes = self.areas.folds, self.areas.folds["node"]
        figures, calls, is_open = self.areas.inline(nodes), _count(nodes["calls"]), np.zeros(len(folds), np.int64)
        stands_for = self.areas.rows(ChunkKind.FOLDS, self.tallies["node"]["parent"])
        tallies = np.flatnonzero((stands_for != NONE) & (self.tallies["active"] > 0) & (self.tally_thread != NONE))
        tallied = _count(self.records["tallied_calls"][self.tally_thread[tallies]])
        figures[stands_for[tallies]] += self._growth(tallies)
        calls[stands_for[tallies]] += np.maximum(tallied - _count(self.tallies["calls_on_entry"][tallies]), 0)
        is_open[stands_for[tallies]] = 1

        anchor = self.areas.rows(ChunkKind.PATHS, nodes["parent"])
        thread = np.append(self.path_thread, NONE)[anchor]
        rows = np.flatnonzero((thread != NONE) & ((calls > 0) | (is_open > 0) | (figures != 0).any(axis=1)))
        inline = _counts(calls[rows], np.maximum(calls - _count(folds["entries"]), 0)[rows], is_open[rows])
        inline |= _figures(figures[rows], self.fold_parts[rows], self.timeline)
        return StackTable(
            location=np.zeros(len(rows), np.int64),
            thread=thread[rows],
            parent=anchor[rows],
            metrics=inline | self._errors(Gaps.of_sums(inline), slice(None), thread[rows]),
        )

    def _path_metrics(self, rows: Column) -> Figures:
        """All but the calls made."""
        nodes = self.paths.take(rows)
        raw = self.areas.inline(nodes)
        raw[:, 0], raw[:, 1] = (column[rows] for column in self.path_times.T)
        counts = {"calls": _count(nodes["calls"]), "unfinished": self.path_is_open[rows]}
        figures = _figures(raw, self.path_parts[rows], self.timeline)
        return counts | figures | self._errors(self.path_gaps, rows, self.path_thread[rows])

    def _tree(self, folds: StackTable) -> StackTable:
        """The paths, without the threads' roots and the links to tasks, and then the folds."""
        is_link, above, starts_task = without_links(self.paths, self.path_parent)
        paths = np.flatnonzero((self.path_thread != NONE) & (self.path_parent != NONE) & ~is_link)
        row_of_path = np.full(len(self.paths), NONE)
        row_of_path[paths] = np.arange(len(paths))
        row_of_path[is_link] = row_of_path[above[is_link]]
        parent = row_of_path[np.concatenate([self.path_parent[paths], folds.parent])]
        starts_task = np.concatenate([starts_task[paths], is_link[folds.parent]])
        metrics = {name: np.zeros(len(parent), np.int64) for name in folds.metrics}
        for start in range(0, len(paths), _PATHS_IN_BLOCK):
            for name, column in self._path_metrics(paths[start : start + _PATHS_IN_BLOCK]).items():
                if column.any():  # Pages that are never written take no memory.
                    metrics[name][start : start + len(column)] = column
        for name, column in folds.metrics.items():
            metrics[name][len(paths) :] = column
        entries = np.concatenate([metrics["calls"][: len(paths)], folds["calls"] - folds["calls_made"]])
        metrics["calls_made"][: len(paths)] = sum_by(parent, entries, len(parent) + 1)[: len(paths)]
        tree = StackTable(
            location=np.concatenate([self._symbol_numbers(self.paths["procedure"][paths]), folds.location]),
            thread=np.concatenate([self.path_thread[paths], folds.thread]),
            parent=parent,
            metrics=metrics,
            latencies=decode_latencies(self.areas, ChunkKind.PATHS, paths),
            labels={STARTS_TASK.name: starts_task.astype(np.int64)} if starts_task.any() else {},
        )
        pool_by_procedure(tree, np.flatnonzero(self.path_gaps.have_few_samples()[paths]))
        pass_up(tree, np.concatenate([self.path_depth[paths] - 1, self.path_depth[folds.parent]]))
        self._finish(tree.metrics, tree.thread)  # The table only repeats what the folds hold.
        if len(self.areas.slow_requests):
            is_request = np.array([symbol.kind is SymbolKind.REQUEST for symbol in self.symbols], bool)[tree.location]
            decoder = SlowestDecoder(self.areas, tree, row_of_path, is_request, self.timeline)
            self.slowest = decoder.table(self._symbol_numbers)
        return tree

    def _usage(self, rows: StackTable) -> Column:
        """One row of `_USAGE` for each thread."""
        return np.stack([sum_by(rows.thread, rows.metrics[name], len(self.records)) for name in _USAGE], axis=1)

    def _thread(self, record: ThreadRecord, area: int, usage: list[int]) -> CountedThread:
        """A running thread may have been renamed through /proc, where the agent does not see it."""
        header, process = self.areas.headers[area], self.processes[area]
        meter = process.observation.threads.get(record.tid) if process.observation and not process.ended_tick else None
        name = meter.name if meter and not header.runtime and record.current != record.root else text(record.name)
        tid, name = (None, f"({record.pooled + 1} threads)") if record.pooled else (max(record.tid, 0), name)
        return CountedThread(
            (header.pid, header.born), tid, name, dict(zip(_USAGE, usage, strict=True)), bool(record.has_evicted)
        )

    def _summaries(self, names: Sequence[str]) -> list[CountedArea]:
        overhead = np.clip(self.records["overhead"], 0, LARGEST_FIGURE) / self.timeline.ticks_per_ns - self.unspent_ns
        overhead_ns = np.bincount(self.area_of_thread, overhead * (self.roots != NONE), len(names)).tolist()
        last = np.zeros(len(names), np.int64)
        np.maximum.at(last, self.area_of_thread, self.records["last"].astype(np.int64))
        return [
            CountedArea(
                name,
                (header.pid, header.born),
                text(header.runtime),
                file_io(header.io),
                figure(round(ns)) + figure(header.set_up_ns),
                header.site_uid,
                header.reserved,
                last_tick,
            )
            for name, header, ns, last_tick in zip(names, self.areas.headers, overhead_ns, last.tolist(), strict=True)
        ]

    def counts(self, names: Sequence[str], *, hierarchical: bool) -> Counts:
        table, folds = self._table(hierarchical), self._folds()
        if hierarchical:
            usage = self._usage(tree := self._tree(folds))
        else:  # A thread's one fold still holds what its evicted tallies took with them.
            clamp_cpu(folds.metrics)
            has_evicted = self.records["has_evicted"][:, None] > 0
            tree, usage = StackTable(), np.where(has_evicted, self._usage(folds), self._usage(table))
        sql = decode_executions(self.areas, self.roots != NONE, self.symbols, self.timeline.ticks_per_ns)
        with_sql = np.array([row.thread for row in sql if row.thread != NONE], np.int64)
        kept = np.flatnonzero(np.bincount(np.concatenate([tree.thread, table.thread, with_sql])))
        sql = renumbered(sql, range(len(self.symbols)), [*kept.searchsorted(range(len(self.records))).tolist(), NONE])
        tree.thread, table.thread = np.searchsorted(kept, tree.thread), np.searchsorted(kept, table.thread)
        self.slowest.thread = np.where(np.isin(self.slowest.thread, kept), kept.searchsorted(self.slowest.thread), NONE)
        records = [self.areas.threads[thread] for thread in kept.tolist()]
        threads = list(map(self._thread, records, self.area_of_thread[kept].tolist(), usage[kept].tolist()))
        return Counts(self._summaries(names), threads, self.symbols, tree, table, sql, self.slowest)


def _counts(calls: Column, calls_made: Column, unfinished: Column) -> Figures:
    return {"calls": calls, "calls_made": calls_made, "unfinished": unfinished}


def _figures(raw: Column, parts: Column, timeline: Timeline) -> Figures:
    """CPU may still be negative."""
    _check_plausible(raw)
    _check_plausible(parts)
    figures = {name: np.maximum(raw[:, column], 0) for column, name in enumerate(FIGURES)}
    figures["cpu"] = ((raw[:, 0] - figures["wait"]) / timeline.ticks_per_ns).astype(np.int64)
    figures["wait"] = (figures["wait"] / timeline.ticks_per_ns).astype(np.int64)
    return figures | part_figures(parts, figures["wait"], timeline.ticks_per_ns)


def _count(column: NDArray[Any]) -> Column:
    _check_plausible(column)
    return column.astype(np.int64)


def _check_plausible(numbers: NDArray[Any]) -> None:
    """Checks single figures. Sums are checked once they are in nanoseconds, with those of the other areas."""
    if numbers.size and max(-int(numbers.min()), int(numbers.max())) > LARGEST_FIGURE:
        raise DamagedArea
