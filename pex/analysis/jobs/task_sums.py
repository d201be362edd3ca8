"""The task report by host or by collection: the jobs' figures, added up."""

from collections.abc import Sequence

import numpy as np

from pex.analysis.jobs.task_columns import RESOURCES, TIMES
from pex.analysis.listing.listing import Listing, Priority, TableColumn
from pex.analysis.listing.owners import OUTSIDE_IO, Owner, job_owners, origin_owners, owner_fields
from pex.analysis.listing.rows import Field
from pex.analysis.query.query import Query
from pex.analysis.samples.system_calls import inexact
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.job import Job
from pex.model.metrics import JOB_METRICS, Metric, Unit


def task_sums_listing(collection: Collection, query: Query, metrics: Sequence[Metric] = JOB_METRICS) -> Listing:
    """--match chooses the jobs that are added up."""
    noun = str(query.owner)
    if query.view == "tree":
        raise PexError(f"The process tree has a row for each job, so --by {noun} does not apply. Give one of them.")
    owners, of_origin = origin_owners(collection, noun)
    members: list[list[Job]] = [[] for _ in owners]
    for job in collection.jobs:
        if not query.match or Owner(job).fits(query.match):
            members[of_origin[job.origin]].append(job)
    figures = {"jobs": Field.of_numbers([len(jobs) for jobs in members], Unit.COUNT)}
    for metric in metrics:
        figures[metric.column] = Field.of_numbers([_combined(metric, jobs) for jobs in members], metric.unit)
    figures = {name: field.with_total() for name, field in figures.items()}
    warnings = [OUTSIDE_IO] * any(owner.has_outside_io for owner in job_owners(collection)) + inexact(collection)
    if query.match and not any(members):
        warnings.append(f"No job matches {' or '.join(query.match)}.")
    return Listing(
        title=f"Jobs by {noun}",
        noun=noun,
        fields={**owner_fields(owners, np.arange(len(owners))), **figures},
        default_sort="cpu_us",
        subjects=(noun,),
        shown=[*TIMES, TableColumn("jobs", "jobs", Priority.ALWAYS), *RESOURCES],
        additive=("jobs", *(metric.column for metric in metrics if not metric.is_peak)),
        warnings=warnings,
        notes=["These are the kernel's figures. Memory is that of the largest job."],
    )


def _combined(metric: Metric, jobs: list[Job]) -> int | None:
    known = [job.usage[metric.name] for job in jobs if metric.name in job.usage]
    if not known:
        return None
    return max(known) if metric.is_peak else sum(known)
