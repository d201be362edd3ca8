"""The owners of rows, which --by keeps apart: hosts, merged collections, jobs or threads."""

from dataclasses import dataclass, replace

import numpy as np

from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import ORIGINS, Query
from pex.model.collection import Collection, Origin
from pex.model.columns import NONE, Column
from pex.model.job import Job, Method, Thread, Usage
from pex.model.patterns import matches

OUTSIDE_IO = "The I/O counts of jobs measured from outside take in pipes, sockets and terminals as well as files."


@dataclass(frozen=True)
class Owner:
    job: Job | None = None
    thread: Thread | None = None
    host: str | None = None
    """This and `origin` are there only in a merged collection, or where --by asks for them."""
    origin: Origin | None = None

    @property
    def usage(self) -> Usage:
        return self.thread.usage if self.thread else self.job.usage if self.job else {}

    @property
    def has_outside_io(self) -> bool:
        counted = self.usage.keys() & {"sync_io", "async_io", "read_bytes", "write_bytes"}
        return self.job is not None and self.job.method in (Method.OUTSIDE, Method.SAMPLES) and bool(counted)

    def fits(self, patterns: tuple[str, ...]) -> bool:
        """Whether --match selects this job or thread."""
        names = [self.job.name, self.job.command, self.job.job_id or str(self.job.pid)] if self.job else []
        names += [self.thread.name] if self.thread else []
        return any(matches(pattern, name) for pattern in patterns for name in names)


def job_owners(collection: Collection) -> list[Owner]:
    if not collection.origins:
        return [Owner(job) for job in collection.jobs]
    origins = (collection.origins[job.origin] for job in collection.jobs)
    return [Owner(job, None, each.machine.host, each) for job, each in zip(collection.jobs, origins, strict=True)]


def thread_owners(collection: Collection) -> list[Owner]:
    """Every thread in the collection's order, then the jobs of which no thread is known."""
    jobs, with_threads = job_owners(collection), {thread.job for thread in collection.threads if not thread.is_shared}
    of_threads = ((jobs[thread.job], thread) for thread in collection.threads)
    return [
        *(Owner(None if thread.is_shared else of.job, thread, of.host, of.origin) for of, thread in of_threads),
        *(owner for index, owner in enumerate(jobs) if index not in with_threads),
    ]


def origin_owners(collection: Collection, apart: str) -> tuple[list[Owner], list[int]]:
    """An owner for each host or each collection, and which of them each origin belongs to."""
    origins = collection.origins_or_self
    if apart == "collection":
        return [Owner(host=origin.machine.host, origin=origin) for origin in origins], list(range(len(origins)))
    numbers = {host: number for number, host in enumerate(collection.hosts)}
    return [Owner(host=host) for host in numbers], [numbers[origin.machine.host] for origin in origins]


def owner_fields(owners: list[Owner], index: Column) -> Fields:
    fields = {
        "pid": Field(index, lookup=[(owner.job and owner.job.pid) or None for owner in owners]),
        "tid": Field(index, lookup=[owner.thread and owner.thread.tid for owner in owners]),
        "job": Field(index, lookup=[owner.job and owner.job.name for owner in owners]),
        "thread": Field(index, lookup=[owner.thread and owner.thread.name for owner in owners]),
    }
    if any(owner.host is not None for owner in owners):
        fields |= {
            "host": Field(index, lookup=[owner.host for owner in owners]),
            "collection": Field(index, lookup=[owner.origin and owner.origin.name for owner in owners]),
            "started": Field(index, lookup=[owner.origin and owner.origin.started.isoformat() for owner in owners]),
        }
    return fields


@dataclass(frozen=True)
class Owners:
    collection: Collection
    apart: str | None
    """One of OWNERS, or None if all are merged."""
    entries: list[Owner]
    """The last entry is an empty owner, for the rows that were merged across jobs."""
    of_thread: Column
    """The entry for each thread, and at the end the one for NONE."""
    active: Column
    """The threads, or NONE, that have calls or samples."""

    @classmethod
    def of(cls, collection: Collection, query: Query) -> "Owners":
        apart = query.owner or (None if collection.merge_jobs else "job")
        of_none = None
        if apart == "thread":
            entries, index = thread_owners(collection), list(range(len(collection.threads)))
        elif apart == "job":
            entries, index = job_owners(collection), [thread.job for thread in collection.threads]
            for number, thread in enumerate(collection.threads):
                if thread.is_shared:
                    index[number] = len(entries)
                    entries.append(replace(entries[thread.job], job=None, thread=thread))
        elif apart is not None:
            entries, of_origin = origin_owners(collection, apart)
            index = [of_origin[collection.jobs[thread.job].origin] for thread in collection.threads]
            of_none = 0 if len(entries) == 1 else None
        else:
            entries, index = [], [0] * len(collection.threads)
        sampled = [collection.profile.stacks.thread] if collection.profile else []
        threads = np.concatenate([collection.tree.thread, collection.procedures.thread, *sampled])
        active = np.flatnonzero(np.bincount(threads - NONE)) + NONE
        of_thread = np.array([*index, len(entries) if of_none is None else of_none])
        return cls(collection, apart, [*entries, Owner()], of_thread, active)

    def fields(self, index: Column) -> Fields:
        return owner_fields(self.entries, index)

    @property
    def several(self) -> bool:
        """Whether the calls belong to more than one entry."""
        return len(set(self.of_thread[self.active].tolist())) > 1

    @property
    def pooled(self) -> bool:
        """Whether some calls or samples belong to no single job."""
        return any(index == NONE or self.collection.threads[index].is_shared for index in self.active.tolist())

    def without_calls(self) -> dict[int, Usage]:
        """The entries that no call belongs to, each with the figures that stand in for calls."""
        with_calls = set(self.of_thread[self.active].tolist())
        pooled = self.pooled
        return {
            # A hooked job's time may be in the merged rows, and must not count twice.
            index: {} if pooled and owner.job.method is Method.HOOKS else owner.usage
            for index, owner in enumerate(self.entries)
            if owner.job and index not in with_calls
        }

    def added_up(self, usage_rows: int = 0) -> str:
        """What the total time is a sum over, or nothing if it is one thread's."""
        threads = [self.collection.threads[index] for index in self.active.tolist() if index != NONE]
        if usage_rows and len(self.active) + usage_rows > 1:
            return "all jobs and threads"
        if NONE in self.active or any(thread.tid is None for thread in threads):
            return "all threads"
        if len(threads) < 2:
            return ""
        jobs = len({thread.job for thread in threads})
        return f"{len(threads):,} threads" + (f" in {jobs:,} jobs" if jobs > 1 else "")

    def warnings(self, usage_rows: dict[int, Usage], what: str = "Calls") -> list[str]:
        found = []
        if self.apart not in (None, *ORIGINS) and self.pooled:
            found.append(
                f"{what} with no pid were merged across jobs as they were collected. "
                'To keep every job apart, set mrgjob = "*NO" in the definition.'
            )
        if any(self.entries[index].has_outside_io for index in usage_rows):
            found.append(OUTSIDE_IO)
        return found
