"""The quantiles of how long one call took."""

import numpy as np

from pex.analysis.listing.listing import Priority, TableColumn
from pex.analysis.listing.rows import Field, Fields
from pex.model.columns import Column, Mask, sum_by
from pex.model.latencies import SHORT_CALL_NS, Entry, Latencies
from pex.model.metrics import Unit

PERCENTILES = {"p50_us": 50, "p99_us": 99, "max_us": 100}
_HALF_BUCKET = 1.031
_AGREEMENT = 1.05
"""A quantile is known if the calls that were not timed cannot move it by more than this factor."""


def latency_fields(latencies: Latencies, finished: Column, known: Mask | None = None) -> Fields:
    """`latencies` are `regrouped` by the report's rows, and `finished` has the rows' calls less those on a stack.

    A quantile is the shortest time that more than that share of the calls stayed within. So if one call in a hundred
    is slow, p99 shows it.
    """
    if not len(latencies):
        return dict.fromkeys(PERCENTILES, Field.absent(len(finished), Unit.NANOSECONDS))
    histograms = _Histograms(latencies, len(finished))
    timed = histograms.timed
    untimed = np.maximum(finished - sum_by(latencies.row, latencies.count, len(finished)), 0)
    bounds = np.where(latencies.kind == Entry.BOUND, latencies.longest_ns, 0)
    bound = np.maximum(sum_by(latencies.row, bounds, len(finished), np.maximum), SHORT_CALL_NS)
    fields = {}
    for name, percent in PERCENTILES.items():
        hundreds, rest = np.divmod(timed + untimed, 100)
        rank = np.minimum(hundreds * percent + rest * percent // 100, timed + untimed - 1)
        least = histograms.at(rank - untimed)
        most = np.maximum(least, np.where(rank < timed, np.minimum(histograms.at(rank), bound), bound))
        is_known = (rank >= untimed) & (timed > 0) & (most <= _AGREEMENT * least)
        is_known &= True if known is None else known
        fields[name] = Field(least * is_known, Unit.NANOSECONDS, is_known, is_descending=True)
    return fields


def shown_latencies(priority: Priority) -> list[TableColumn]:
    return [TableColumn(name, name.removesuffix("_us"), priority, hide_if_empty=True) for name in PERCENTILES]


class _Histograms:
    def __init__(self, latencies: Latencies, rows: int) -> None:
        count = latencies.count * (latencies.kind == Entry.TIMED)
        self.timed = sum_by(latencies.row, count, rows)
        self._before, self._ends = np.cumsum(self.timed) - self.timed, np.cumsum(count)
        self._latencies = latencies

    def at(self, rank: Column) -> Column:
        """For each row, the length of the timed call that has this many shorter ones, if it has such a call."""
        place, latencies = self._before + rank, self._latencies
        entry = np.minimum(np.searchsorted(self._ends, place, side="right"), len(self._ends) - 1)
        shortest, longest, last = latencies.shortest_ns[entry], latencies.longest_ns[entry], latencies.count[entry] - 1
        longer = np.clip(self._ends[entry] - 1 - place, 0, np.maximum(last, 0))
        between = longest - (longest - shortest) * (longer / np.maximum(last, 1))
        # Wherever between the two ends the call really lies, this is close to it.
        between = np.clip(between, longest / _HALF_BUCKET, shortest * _HALF_BUCKET).astype(np.int64)
        return np.where(longer == 0, longest, np.where(longer == last, shortest, between))
