"""The memory report: each job's peak by the kernel's count, and what it was made of."""

from dataclasses import replace

import numpy as np

from pex.analysis.events.selection import chosen_jobs, chosen_threads
from pex.analysis.listing.arrange import arrange
from pex.analysis.listing.listing import Finding, Listing, Priority, Report, TableColumn, Word
from pex.analysis.listing.owners import job_owners, owner_fields
from pex.analysis.listing.rows import Field
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.job import Job
from pex.model.metrics import PEAK_MEMORY, Unit

_USES = {
    "heap": "the heap, at the job's own peak",
    "other_time": "not held at the moment of the kernel's peak",
    "untouched": "allocated, but never touched by the job",
    "slack": "allocators' headers and free blocks",
    "before": "heap from before the script, the attach or the fork",
    "files": "code, static variables and mapped files",
    "stacks": "threads' stacks",
    "shared": "shared memory",
    "pex": "pex itself",
    "earlier_peak": "a higher peak before the attach",
    "unexplained": "unexplained",
}
_SHARED = "Jobs share code and what they inherit, so their peaks add up to more than the machine needed."


def memory_listing(collection: Collection, query: Query) -> Listing:
    numbers, warnings = chosen_jobs(collection, query), chosen_threads(collection, query)[1]
    return replace(_listing(collection, _largest_first(collection, numbers)), warnings=warnings)


def largest_job_table(collection: Collection) -> Report | None:
    numbers = _largest_first(collection, list(range(len(collection.jobs))))
    if not numbers:
        return None
    listing = _listing(collection, numbers[:1])
    title = listing.title + (f", in {_named(collection.jobs[numbers[0]])}" if len(collection.jobs) > 1 else "")
    return arrange(collection, replace(listing, title=title), Query())


def resident_finding(collection: Collection) -> Finding | None:
    job = max(collection.jobs, key=_kernel_peak, default=None)
    if job is None or not _kernel_peak(job):
        return None
    words: list[Word] = [(_kernel_peak(job), Unit.BYTES), " at most, by the kernel's count"]
    words += [f", in the largest job, {_named(job)}"] * (len(collection.jobs) > 1)
    unexplained = _parts(job)["unexplained"]
    words += [". Of that, ", (unexplained, Unit.BYTES), " is unexplained."] if unexplained > 0 else ["."]
    return Finding("Resident", tuple(words), "--type memory")


def _named(job: Job) -> str:
    return f"{job.name} ({job.pid})"


def _kernel_peak(job: Job) -> int:
    return sum(_parts(job).values())


def _parts(job: Job) -> dict[str, int]:
    """Nothing is known of a job that the agent did not survey, but for the kernel's figure."""
    return job.memory.parts if job.memory else {"unexplained": job.usage.get(PEAK_MEMORY.name, 0)}


def _largest_first(collection: Collection, numbers: list[int]) -> list[int]:
    peaks = {number: _kernel_peak(collection.jobs[number]) for number in numbers}
    return sorted(filter(peaks.get, numbers), key=lambda number: -peaks[number])


def _listing(collection: Collection, numbers: list[int]) -> Listing:
    rows = [
        (number, part, size)
        for number in numbers
        for part, size in _parts(collection.jobs[number]).items()
        if size or part in ("heap", "unexplained")
    ]
    job, size = (np.array([row[at] for row in rows], np.int64) for at in (0, 2))
    peak = np.array([_kernel_peak(each) for each in collection.jobs], np.int64)[job]
    owners = owner_fields(job_owners(collection), job)
    fields = {name: field for name, field in owners.items() if name not in ("tid", "thread")} | {
        "part": Field.of([part for _, part, _ in rows]),
        "use": Field.of([_USES[part] for _, part, _ in rows]),
        "resident_bytes": Field(size, Unit.BYTES, total=int(size.sum())),
        "peak_percent": Field(np.round(100 * size / np.maximum(peak, 1), 1)),
        PEAK_MEMORY.name: Field(peak, Unit.BYTES, is_descending=True),
    }
    of_jobs = [
        TableColumn(PEAK_MEMORY.name, "of peak", Priority.MEDIUM),
        TableColumn("pid", "pid"),
        TableColumn("job", "job", Priority.HIGH),
    ]
    return Listing(
        title="Peak memory by the kernel's count",
        noun="part",
        fields=fields,
        default_sort="resident_bytes",
        default_order=np.arange(len(rows)),
        subjects=("use",),
        shown=[
            TableColumn("peak_percent", "%"),
            TableColumn("resident_bytes", "resident"),
            *of_jobs * (len(numbers) > 1),
        ],
        has_shares=False,
        additive=("resident_bytes",),
        urgent=np.ones(len(rows), bool),
        notes=[_SHARED] * (len(numbers) > 1),
        meanings={"resident_bytes": "at the peak"},
        if_empty="No job's peak is known.",
        summary=[(int(peak[0]), Unit.BYTES, "at the kernel's peak")] if len(numbers) == 1 else [],
    )
