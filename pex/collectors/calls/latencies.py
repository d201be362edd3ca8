"""The histograms of timed calls, from data areas' buckets to the rows of a stack table."""

import numpy as np

from pex.abi.area import LENGTH_FRACTION_BITS, UNFINISHED_LENGTH, ChunkKind
from pex.collectors.calls.area import Areas
from pex.model.columns import NONE, Column, sum_by
from pex.model.latencies import SHORT_CALL_NS, UNBOUNDED_NS, Entry, Latencies


def decode_latencies(areas: Areas, kind: ChunkKind, chosen: Column) -> Latencies:
    """For a table whose first rows are the `chosen` among the paths or the tallies."""
    nodes, buckets = areas.paths if kind == ChunkKind.PATHS else areas.tallies["node"], areas.latencies
    node = areas.rows(kind, buckets["node"])
    buckets, node = buckets[node != NONE], node[node != NONE]
    is_reused = np.zeros(len(nodes), bool)
    if kind == ChunkKind.TALLIES:  # After an eviction, a tally's buckets may be those of another procedure.
        thread = areas.rows(ChunkKind.THREADS, areas.tallies["thread"])
        is_reused = np.append(areas.records["has_evicted"], 0)[thread] > 0
    is_valid = (buckets["count"] > 0) & (buckets["shortest"] <= buckets["longest"]) & ~is_reused[node]
    buckets, node = buckets[is_valid], node[is_valid]
    entry = np.where(buckets["longest"] == UNFINISHED_LENGTH, Entry.UNFINISHED, Entry.TIMED)
    count = buckets["count"].astype(np.int64)
    shortest, longest = (_nanoseconds(buckets[name]) * (entry == Entry.TIMED) for name in ("shortest", "longest"))
    found = Latencies(node, entry, count, shortest, longest)

    lost = _nanoseconds(np.array([header.longest_lost_call for header in areas.headers], np.int64))
    if (lost > SHORT_CALL_NS).any() or is_reused.any():
        lost = np.where(is_reused, UNBOUNDED_NS, lost[areas.areas_of(kind)])
        lacking = np.flatnonzero((lost > SHORT_CALL_NS) & (nodes["calls"] > sum_by(node, count, len(nodes))))
        found = Latencies.joined([found, Latencies.bounds(lacking, lost[lacking])])
    return found.take(chosen, len(nodes))


def _nanoseconds(lengths: Column) -> Column:
    exponent, fraction = np.divmod(lengths.astype(np.int64), 1 << LENGTH_FRACTION_BITS)
    return np.asarray(
        np.minimum(np.ldexp(1 + fraction / (1 << LENGTH_FRACTION_BITS), exponent), UNBOUNDED_NS), np.int64
    )
