"""The balance of CPU time: the kernel's count for the jobs, against what the rows hold."""

from dataclasses import dataclass, field

import numpy as np

from pex.analysis.stacks.totals import real_symbols
from pex.model.collection import Collection, Origin
from pex.model.columns import Column, sum_by
from pex.model.job import Job
from pex.model.symbol import SymbolKind

_NEGLIGIBLE = 0.01


@dataclass
class Balance:
    """The balance of one session. A merged collection has one for each origin."""

    origin: Origin
    rows_ns: int
    """The CPU time of the counted procedures, or the samples' intervals."""
    overhead_ns: int
    """The hooks' cost that was removed from those rows. Nothing is removed from samples."""
    misses_ns: int
    """The samples outside `pgm`, which are in no row of code."""
    jobs: list[Job] = field(default_factory=list)
    unchecked_ns: int = 0
    """The rows of jobs that the kernel's count is missing for, such as one that began just before the end."""

    @property
    def kernel_ns(self) -> int:
        return cpu_ns(self.jobs)

    @property
    def unattributed_ns(self) -> int | None:
        """The CPU time in no row. Samples are an estimate, so in a profile this can be a little below 0."""
        is_measured = self.unchecked_ns <= _NEGLIGIBLE * self.rows_ns and any("cpu" in job.usage for job in self.jobs)
        return self._rest_ns if is_measured else None

    @property
    def known_unattributed_ns(self) -> int:
        """The unattributed time of the jobs that have the kernel's count, however many others lack it."""
        return max(0, self._rest_ns + self.unchecked_ns)

    @property
    def _rest_ns(self) -> int:
        return self.kernel_ns - self.overhead_ns - self.rows_ns


def cpu_ns(jobs: list[Job]) -> int:
    return sum(job.usage.get("cpu", 0) for job in jobs)


def balances(collection: Collection) -> list[Balance]:
    """A balance for each of `Collection.origins_or_self`. A trace with samples and calls goes by its samples."""
    origins, profile = collection.origins_or_self, collection.profile
    # The last entry is for the rows of no thread. Only a collection with one origin has those.
    origin_of = np.array([*(collection.jobs[thread.job].origin for thread in collection.threads), 0])

    def by_origin(thread: Column, values: Column) -> Column:
        return sum_by(origin_of[thread], values, len(origins))

    rows = misses = np.zeros(len(origins), np.int64)
    interval_ns = profile.interval_ns if profile else 1
    if profile:
        stacks = profile.stacks
        is_miss = profile.rows_where(lambda at: collection.symbols[at.symbol].kind is SymbolKind.MISSED)
        misses = by_origin(stacks.thread, stacks["samples"] * is_miss)
        rows = by_origin(stacks.thread, stacks["samples"]) - misses
    else:
        for part in (collection.tree, collection.procedures):
            if len(part) and "cpu" in part.metrics:
                rows = rows + by_origin(part.thread, part.metrics["cpu"] * real_symbols(collection)[part.location])

    found = [
        Balance(origin, held * interval_ns, 0 if profile else origin.overhead_removed_ns or 0, missed * interval_ns)
        for origin, held, missed in zip(origins, rows.tolist(), misses.tolist(), strict=True)
    ]
    for job in collection.jobs:
        found[job.origin].jobs.append(job)
    for thread in collection.threads:
        if "cpu" not in (job := collection.jobs[thread.job]).usage:
            found[job.origin].unchecked_ns += thread.usage.get("cpu", 0)
    return found


def unattributed_ns(collection: Collection) -> int | None:
    """The CPU time in no row. None if the kernel's count is missing for any origin that has jobs."""
    parts = [balance.unattributed_ns for balance in balances(collection) if balance.jobs]
    known = [part for part in parts if part is not None]
    return sum(known) if known and len(known) == len(parts) else None
