"""How long single calls took: a histogram for each row of a stack table, with only the buckets that have calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from pex.model.columns import NONE, Column, distinct, empty_column, group_ids, joined, joined_rows, sum_by

SHORT_CALL_NS = 100_000
"""A call that no entry accounts for was too short to be timed, and took less than this."""
SLOW_CALL_NS = 50_000_000
"""A call that takes this long is worth telling of, however rare it is."""
UNBOUNDED_NS = 2**62
"""As the `longest_ns` of a BOUND entry: nothing is known of the row's other calls."""
_FRACTION_BITS = 4
"""Each doubling has 16 buckets, so the middle of a bucket is within 3.1% of all its calls."""
_RARE_ONE_IN = 1000


class Entry(IntEnum):
    TIMED = 0
    """`count` calls fell in one bucket, and took from `shortest_ns` to `longest_ns`."""
    UNFINISHED = 1
    """`count` calls were suspended when collection ended, or their return could not be seen."""
    BOUND = 2
    """The row's calls that no entry accounts for may have taken up to `longest_ns`."""


@dataclass(frozen=True)
class Latencies:
    """All columns have the same length. A row may have several entries for one bucket."""

    row: Column = field(default_factory=empty_column)
    kind: Column = field(default_factory=empty_column)
    """An `Entry`."""
    count: Column = field(default_factory=empty_column)
    shortest_ns: Column = field(default_factory=empty_column)
    longest_ns: Column = field(default_factory=empty_column)

    def __len__(self) -> int:
        return len(self.row)

    @classmethod
    def bounds(cls, rows: Column, longest_ns: Column | int = UNBOUNDED_NS) -> "Latencies":
        zeros = np.zeros_like(rows)
        return cls(rows, zeros + Entry.BOUND, zeros, zeros, zeros + longest_ns)

    @classmethod
    def joined(cls, parts: Sequence["Latencies"], lengths: Sequence[int] | None = None) -> "Latencies":
        """Of one table, or of several with these `lengths` that are being joined too."""
        row = joined_rows([part.row for part in parts], lengths or [0] * len(parts))
        return cls(row, *(joined(getattr(part, name) for part in parts) for name in list(vars(cls()))[1:]))

    def regrouped(self, target: Column) -> "Latencies":
        """`target` has the new row of each old one, or NONE to drop it. The result has one entry for each bucket, in
        the order of row, kind and length."""
        if not len(self):
            return self
        kept = np.flatnonzero(target[self.row] != NONE)
        row, kind, count, longest = target[self.row[kept]], self.kind[kept], self.count[kept], self.longest_ns[kept]
        fraction, exponent = np.frexp(longest)
        bucket = (exponent.astype(np.int64) << _FRACTION_BITS) + (fraction * (2 << _FRACTION_BITS)).astype(np.int64)
        group, first = group_ids(row * len(Entry) + kind, np.where(kind == Entry.TIMED, bucket, 0))
        shortest = UNBOUNDED_NS - sum_by(group, UNBOUNDED_NS - self.shortest_ns[kept], len(first), np.maximum)
        count, longest = sum_by(group, count, len(first)), sum_by(group, longest, len(first), np.maximum)
        return Latencies(row[first], kind[first], count, shortest, longest)

    def take(self, rows: Column, length: int) -> "Latencies":
        """Those of the given rows, of a table that has this `length`."""
        if not len(self):
            return self
        target = np.full(length, NONE)
        target[rows] = np.arange(len(rows))
        return self.regrouped(target)

    def without_outliers(self, calls: Column, procedure: Column) -> "Latencies":
        """Gives a bound in place of the timed calls that are too rare to be a row's or its procedure's 99th percentile,
        but for the longest and the slow ones. A longer run has ever more of them, as any call may be preempted. The
        arguments are columns of the table."""
        is_timed, (procedures, group) = self.kind == Entry.TIMED, distinct(procedure)
        timed = sum_by(self.row, self.count * is_timed, len(calls))
        is_rare = timed * _RARE_ONE_IN < calls
        is_rare &= (sum_by(group, timed * _RARE_ONE_IN - calls, len(procedures)) < 0)[group]
        longest = sum_by(self.row, self.longest_ns * is_timed, len(calls), np.maximum)
        is_left = is_timed & is_rare[self.row] & (self.longest_ns < np.minimum(longest, SLOW_CALL_NS)[self.row])
        kept = Latencies(*(column[~is_left] for column in vars(self).values()))
        bounds = Latencies.bounds(self.row[is_left], self.longest_ns[is_left])
        return Latencies.joined([kept, bounds]).regrouped(np.arange(len(calls)))
