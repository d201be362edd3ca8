"""The task report, from the kernel's accounting: a row for each job or thread, or their sums by host or collection."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pex.analysis.listing.causes import cause_columns, with_cause
from pex.analysis.listing.listing import Listing, Priority, Report, TableColumn
from pex.analysis.listing.owners import OUTSIDE_IO, Owner, job_owners, origin_owners, owner_fields, thread_owners
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import ORIGINS, Query
from pex.analysis.samples.quality import was_sampled
from pex.analysis.samples.system_calls import inexact
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, sum_by
from pex.model.errors import PexError
from pex.model.forest import over_subtrees
from pex.model.job import Job, Method, Usage
from pex.model.metrics import JOB_METRICS, SVC_CALLS, WAIT_CAUSES, Metric, Unit

METHODS = {
    Method.OUTSIDE: "outside",
    Method.JOB_LEVEL: "job level",
    Method.HOOKS: "hooks",
    Method.SAMPLES: "samples",
    Method.SAMPLES_AND_IO: "samples and I/O",
}
_TIMES = (
    TableColumn("cpu_us", "CPU"),
    TableColumn("wait_us", "wait", Priority.MEDIUM),
    TableColumn("elapsed_us", "elapsed", Priority.HIGH),
)
_RESOURCES = (
    TableColumn("peak_memory_bytes", "memory", Priority.HIGH, hide_if_empty=True),
    TableColumn("read_bytes", "read", Priority.MEDIUM, hide_if_empty=True),
    TableColumn("write_bytes", "written", Priority.MEDIUM, hide_if_empty=True),
    TableColumn("disk_bytes", "disk", Priority.LOW, hide_if_empty=True),
    TableColumn("faults", "faults", Priority.LOW, hide_if_empty=True),
    TableColumn("svc_calls", "syscalls", Priority.HIGH, hide_if_empty=True),
)


def task_listing(collection: Collection, query: Query) -> Listing:
    collection = _with_system_calls(collection)
    if query.owner in ORIGINS:
        return task_sums_listing(collection, query)
    collection = replace(collection, threads=[thread for thread in collection.threads if not thread.is_shared])
    by_thread, as_tree = query.owner == "thread", query.view == "tree"
    owners = thread_owners(collection) if by_thread else job_owners(collection)
    summed = len(owners)
    if as_tree and by_thread:
        owners, summed = job_owners(collection) + owners[: len(collection.threads)], len(collection.jobs)
    fields = _fields(collection, owners, summed)
    matched = np.array([owner.fits(query.match) for owner in owners], bool) if query.match else None
    noun = "thread" if by_thread else "job"
    warnings = [OUTSIDE_IO] if any(owner.has_outside_io for owner in owners) else []
    if matched is not None and not matched.any():
        warnings.append(f"No {noun} matches {' or '.join(query.match)}.")

    parent = None
    if as_tree:
        parents = [NONE if job.parent is None else job.parent for job in collection.jobs]
        parent = np.array(parents + [thread.job for thread in collection.threads if by_thread], np.int64)
        fields["cum_cpu_us"] = _with_descendants(fields["cpu_us"], parent, summed)
    elif matched is not None:
        fields = {name: field.take(np.flatnonzero(matched)) for name, field in fields.items()}
    notes = []
    warnings += inexact(collection)
    if any(job.method is Method.HOOKS for job in collection.jobs):
        if as_tree or not by_thread:
            notes.append("A job's figures are the kernel's, with the hooks' cost still in them.")
        if by_thread:
            notes.append("A hooked thread's figures are those of its counted procedures, less the hooks' cost.")
    if not by_thread and any(job.cpu_before_join_ns for job in collection.jobs):
        notes.append("CPU before is the part of a job's CPU that it had used when pex joined it, which no hook saw.")
    causes = cause_columns(fields, "", WAIT_CAUSES)
    return Listing(
        title="Process tree" if as_tree else f"{noun.capitalize()}s",
        noun=noun,
        fields=fields,
        default_sort="cum_cpu_us" if as_tree else "cpu_us",
        subjects=(noun,),
        shown=with_cause(_shown(collection, as_tree, by_thread), "wait_us", causes),
        causes=causes,
        added_up="" if summed < 2 else f"{summed:,} {'job' if as_tree else noun}s",
        additive=("cum_cpu_us",) if as_tree else tuple(metric.column for metric in JOB_METRICS if not metric.is_peak),
        parent=parent,
        matched=matched if as_tree else None,
        warnings=warnings,
        notes=notes,
    )


def task_suggestions(report: Report, query: Query) -> list[str]:
    return ["--tree"] * (query.owner not in ORIGINS and len(report.collection.jobs) > 1 and query.view != "tree")


def next_step(report: Report) -> str:
    """After jobs were measured from outside: the command that would examine the top job that still runs."""
    collection = report.collection
    if collection.command or collection.origins or any(job.method is Method.HOOKS for job in collection.jobs):
        return ""
    ranked_by = report.ranked_by.removeprefix("cum_")
    running = [row for row in report.rows if row["pid"] is not None and not row["ended"]]
    if not running:
        return ""
    top = max(running, key=lambda row: row[ranked_by] or 0)
    return f"To examine {top['job']}: pex start LOOK CALLTREE --pid {top['pid']}"


def _with_system_calls(collection: Collection) -> Collection:
    """Sampled jobs and threads that have no count of their own get the profile's, unless some calls were pooled."""
    profile = collection.profile
    if profile is None or not profile.system_calls.method:
        return collection
    thread = profile.stacks.thread[profile.system_calls.stack]
    if np.array([*(each.is_shared for each in collection.threads), True])[thread].any():
        return collection
    of_thread = sum_by(thread, profile.system_calls.count, len(collection.threads))
    of_job = sum_by(np.array([each.job for each in collection.threads], np.int64), of_thread, len(collection.jobs))

    is_exact = profile.system_calls.exact

    def usage(own: Usage, job: Job, count: int) -> Usage:
        return {SVC_CALLS.name: int(count), **own} if was_sampled(job) and (count or is_exact) else own

    jobs = zip(collection.jobs, of_job, strict=True)
    threads = zip(collection.threads, of_thread, strict=True)
    return replace(
        collection,
        jobs=[replace(job, usage=usage(job.usage, job, count)) for job, count in jobs],
        threads=[replace(each, usage=usage(each.usage, collection.jobs[each.job], count)) for each, count in threads],
    )


def _fields(collection: Collection, owners: list[Owner], summed: int) -> Fields:
    """The first `summed` owners make up the totals."""
    jobs = [owner.job for owner in owners if owner.job]

    def of_jobs(read: Callable[[Job], Any]) -> Field:
        return Field.of([read(job) for job in jobs])

    usage = {}
    for metric in JOB_METRICS:
        field = Field.of_numbers([owner.usage.get(metric.name) for owner in owners], metric.unit)
        usage[metric.column] = field.with_total(summed)
    return {
        **owner_fields(owners, np.arange(len(owners))),
        "ppid": of_jobs(lambda job: None if job.parent is None else collection.jobs[job.parent].pid),
        "user": of_jobs(lambda job: job.user),
        **usage,
        "exit_status": of_jobs(lambda job: job.exit_status),
        "signal": of_jobs(lambda job: job.signal),
        "ended": of_jobs(lambda job: job.ended),
        "joined_us": Field.of_numbers([job.joined_ns for job in jobs], Unit.NANOSECONDS),
        "method": of_jobs(lambda job: METHODS.get(job.method, job.method.name)),
        "runtime": of_jobs(lambda job: job.runtime or None),
        "command": of_jobs(lambda job: job.command),
        "cpu_before_join_us": Field.of_numbers(
            [None if owner.thread else job.cpu_before_join_ns for owner, job in zip(owners, jobs, strict=True)],
            Unit.NANOSECONDS,
        ),
    }


def _with_descendants(own: Field, parent: Column, jobs: int) -> Field:
    """Rows past the first `jobs` are threads, whose figures their job's already holds."""
    values = np.concatenate([over_subtrees(parent[:jobs], own.values[:jobs]), own.values[jobs:]])
    return replace(own, values=values, known=np.asarray(own.known) | (values > 0))


def _shown(collection: Collection, as_tree: bool, by_thread: bool) -> list[TableColumn]:
    several_users = len({job.user for job in collection.jobs}) > 1
    several_methods = len({job.method for job in collection.jobs}) > 1
    return [
        *([TableColumn("cum_cpu_us", "total")] if as_tree else []),
        *_TIMES,
        *_RESOURCES,
        *([] if collection.command else [TableColumn("joined_us", "joined")]),
        TableColumn("cpu_before_join_us", "CPU before", Priority.HIGH, hide_if_empty=True),
        *([TableColumn("host", "host")] if len(collection.hosts) > 1 else []),
        *([TableColumn("user", "user", Priority.MEDIUM)] if several_users else []),
        *([TableColumn("method", "method", Priority.MEDIUM)] if several_methods else []),
        *([] if by_thread else [TableColumn("exit_status", "status", Priority.HIGH)]),
    ]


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
        shown=[*_TIMES, TableColumn("jobs", "jobs"), *_RESOURCES],
        additive=("jobs", *(metric.column for metric in metrics if not metric.is_peak)),
        warnings=warnings,
        notes=["These are the kernel's figures. Memory is that of the largest job."],
    )


def _combined(metric: Metric, jobs: list[Job]) -> int | None:
    known = [job.usage[metric.name] for job in jobs if metric.name in job.usage]
    if not known:
        return None
    return max(known) if metric.is_peak else sum(known)
