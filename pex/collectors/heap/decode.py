"""From ledgers' rows to totals. Any number of ledgers are laid end to end, so that thousands are decoded at once."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from pex.abi.area import FOLDED_PROCEDURE
from pex.abi.heap import (
    GROWTH_POINTS,
    HEAP_TAIL_CALL,
    LEDGER_FIRST_ROW,
    LEDGER_ROW_SIZE,
    PEAK_SLOTS,
    HeapRowKind,
    HeapSite,
    PeakFile,
)
from pex.collectors.heap.books import Books
from pex.collectors.heap.ledger import LARGEST_TICK, DamagedLedger, Ledger
from pex.collectors.heap.totals import Frame, ImageName, LedgerSummary, Totals
from pex.model.columns import NONE, Column, Figures, distinct, group_ids, joined
from pex.model.forest import nearest, over_subtrees
from pex.model.stacks import StackTable, any_figure
from pex.model.symbol import FOLDED_PATHS, GENERATED, NO_PROCEDURE, Symbol, SymbolKind
from pex.process.untrusted import LARGEST_FIGURE, LARGEST_TOTAL, figure
from pex.session.name_table import NameTable

_WORDS_IN_ROW = LEDGER_ROW_SIZE // 8
_POSITION_MASK = 2**61 - 1 | HEAP_TAIL_CALL


def decode(ledgers: Sequence[Ledger], names: NameTable, peak: PeakFile, *, is_sampled: bool) -> Totals:
    """Raises DamagedLedger if the figures are beyond belief."""
    return _Decoder(ledgers).totals(names, peak, is_sampled)


class _Decoder:
    def __init__(self, ledgers: Sequence[Ledger]) -> None:
        self._ledgers, data = ledgers, b"".join([ledger.rows for ledger in ledgers])
        self._words, rows = np.frombuffer(data, np.int64), np.frombuffer(data, np.dtype(HeapSite))
        self._sizes = np.array([ledger.header.rows for ledger in ledgers], np.int64)
        self._starts, owner = np.cumsum(self._sizes) - self._sizes, np.repeat(np.arange(len(ledgers)), self._sizes)
        number = np.arange(len(rows)) - self._starts[owner]
        is_site = (number >= LEDGER_FIRST_ROW) & (rows["kind"] != HeapRowKind.HEAP_NO_SITE)
        self._sites, self._owner = rows[is_site], owner[is_site]
        """`_owner` is each site's ledger."""

        self._is_root = self._sites["kind"] == HeapRowKind.HEAP_THREAD
        self._is_mapping = self._sites["kind"] == HeapRowKind.HEAP_MAPPINGS
        has_parent = ~self._is_root & (self._sites["parent"] < number[is_site])
        parent_row = self._starts[self._owner] + self._sites["parent"] * has_parent
        self._parent = np.where(is_site, np.cumsum(is_site) - 1, NONE)[parent_row]
        self._root = nearest(self._parent, self._is_root)

    def _column(self, name: str) -> Column:
        """A site that leads up to no root is still being written, and has no figures."""
        column: Column = np.where(self._root == NONE, 0, np.maximum(self._sites[name], 0))
        if column.sum(dtype=np.float64) > LARGEST_TOTAL / 4:
            raise DamagedLedger
        return column

    def _of_ledgers(self, values: Sequence[int]) -> Column:
        column: Column = np.array(values, np.int64)[self._owner]
        return column

    def _figures(self, peak: PeakFile, is_sampled: bool) -> Figures:
        """What a program held at its exec was not freed, but is no leak either."""
        stays = self._of_ledgers([ledger.replaced_tick is None for ledger in self._ledgers])
        has_part = self._of_ledgers([ledger.has_part_in(peak) for ledger in self._ledgers])
        has_changed = self._sites["peak_seen"] == peak.peak

        def figures(suffix: str, live_blocks: Column) -> Figures:
            allocations, allocated, live, at_peak = (
                self._column(name + suffix) for name in ("allocations", "bytes", "live_bytes", "peak_bytes")
            )
            found = {
                "allocations": allocations,
                "bytes": allocated,
                "frees": np.maximum(allocations - live_blocks, 0),
                "peak_bytes": np.where(has_changed, at_peak, live) * has_part,
                "unfreed_blocks": live_blocks * stays,
                "unfreed_bytes": live * stays,
            }
            return {name + suffix: column * ~self._is_mapping for name, column in found.items()}

        found = figures("", np.maximum(self._column("allocations") - self._column("frees"), 0))
        found["mapped_bytes"] = self._column("bytes") * self._is_mapping
        found["still_mapped_bytes"] = self._column("live_bytes") * self._is_mapping * stays
        return found | (figures("_variance", self._column("live_blocks_variance")) if is_sampled else {})

    def _changes(self) -> tuple[Column, Column, Column]:
        """The tick, the site and the bytes of each change of live bytes."""
        sites, owner, headers = self._sites, self._owner, [ledger.header for ledger in self._ledgers]
        points = np.frombuffer(b"".join([header.point_ticks for header in headers]), np.int64).clip(0, LARGEST_TICK)
        points = points.reshape(-1, GROWTH_POINTS)
        ends = np.array([min(ledger.ended_tick or LARGEST_TICK, LARGEST_TICK) for ledger in self._ledgers])
        last = np.maximum(points.max(axis=1), [header.began for header in headers])
        live = self._column("live_bytes")

        first_word = sites["series"].astype(np.int64) * _WORDS_IN_ROW
        has_series = (first_word > 0) & (first_word + GROWTH_POINTS <= self._sizes[owner] * _WORDS_IN_ROW)
        varied = np.flatnonzero(has_series)
        order = np.argsort(points, axis=1)[owner[varied]]
        ticks = np.sort(points, axis=1)[owner[varied]]
        series = self._words[(first_word + self._starts[owner] * _WORDS_IN_ROW)[varied, None] + order]
        series = series.clip(0, LARGEST_FIGURE) * (ticks > 0)
        steps = np.diff(series, axis=1, prepend=0)
        row, point = np.nonzero(steps)

        steady = self._column("steady_bytes") * ~has_series
        latest = steady.copy()
        latest[varied] = series[:, -1]
        every = np.arange(len(sites))
        since = np.minimum(sites["steady_since"], LARGEST_TICK).astype(np.int64)
        tick = joined([ticks[row, point], since, last[owner] + 1, ends[owner] + 1])
        site, change = (
            joined([varied[row], every, every, every]),
            joined([steps[row, point], steady, live - latest, -live]),
        )
        tick = np.minimum(tick, ends[owner[site]] + 1)
        kept = (change != 0) & (tick <= LARGEST_TICK) & ~self._is_mapping[site] & (self._root[site] != NONE)
        return tick[kept], site[kept], change[kept]

    def _frames(self, sites: Column, names: NameTable) -> tuple[list[Frame], Column]:
        """The distinct frames of these sites, and each site's."""
        is_root, rows = self._is_root[sites], self._sites[sites]
        procedure = np.where(is_root, NONE, rows["procedure"].astype(np.int64))
        position = (rows["location"] & _POSITION_MASK).astype(np.int64) * ~is_root
        frame, first = group_ids(distinct(procedure)[1], distinct(position)[1])
        code_of = cache(lambda number: _code(number, names))
        return list(map(Frame, map(code_of, procedure[first].tolist()), position[first].tolist())), frame

    def totals(self, names: NameTable, peak: PeakFile, is_sampled: bool) -> Totals:
        figures, (tick, site, change) = self._figures(peak, is_sampled), self._changes()
        every = np.arange(len(self._sites))
        payer = np.where(self._is_mapping & (self._parent != NONE), self._parent, every)
        is_used = np.zeros(len(every), np.int64)
        is_used[payer[any_figure(figures, len(every))]] = is_used[payer[site]] = 1
        # A root is no frame. It becomes a row only for what was allocated with no frame at all.
        parent = np.where(self._is_root[self._parent], NONE, self._parent)
        kept = np.flatnonzero(over_subtrees(parent, is_used))
        row = np.full(len(every) + 1, NONE)
        row[kept] = np.arange(len(kept))

        roots, thread = distinct(self._root[kept])
        jobs = [self._ledgers[owner].process.key for owner in self._owner[roots].tolist()]
        frames, location = self._frames(kept, names)
        stacks = StackTable(every, every, parent, figures).rebuilt(kept, location, row[parent[kept]], row[payer])
        stacks.thread = thread
        return Totals(
            peak=peak.peak,
            ledgers=list(map(_summary, self._ledgers)),
            threads=list(zip(jobs, self._sites["location"][roots].tolist(), strict=True)),
            frames=frames,
            stacks=stacks,
            tick=tick,
            stack=row[payer[site]],
            change=change,
        )


def _code(procedure: int, names: NameTable) -> Symbol | ImageName:
    if procedure in (NONE, 0, FOLDED_PROCEDURE):
        return {NONE: NO_PROCEDURE, 0: GENERATED, FOLDED_PROCEDURE: FOLDED_PATHS}[procedure]
    symbol = names.symbol(procedure)
    if symbol.kind is not SymbolKind.NATIVE or symbol.procedure:
        return symbol
    return ImageName(path, symbol.file or "") if (path := names.object_path(procedure)) else GENERATED


def _summary(ledger: Ledger) -> LedgerSummary:
    header = ledger.header
    return LedgerSummary(
        name=ledger.name,
        job=ledger.process.key,
        storage_bytes=header.reserved,
        is_folded=bool(header.folded),
        lost=figure(header.lost),
        has_peak_slot=header.peak_slot < PEAK_SLOTS,
        estimated_bytes=ledger.estimated_bytes,
        books=Books.of(header),
    )
