"""The check that a collection's books balance: no CPU time is counted twice, and none is lost without a known cause."""

import re

from pex.analysis.jobs.unattributed import UNATTRIBUTED
from pex.analysis.query.selections import narrowing_keys
from pex.analysis.stacks.totals import grand_totals
from pex.model.job import Method
from pex.render.formats.json_format import describe

MS = 1_000_000
# The most that goes into starting and ending each of these on a busy machine, where no procedure is counted.
PYTHON_NS, NATIVE_NS, FORK_NS, THREAD_NS = 200 * MS, 50 * MS, 8 * MS, MS


def other_warnings(warnings):
    """As one text, without the warning on the balance. That one depends on how slowly this machine starts processes,
    and `assert_balanced` has judged the figure behind it."""
    return "\n".join(warning for warning in warnings if UNATTRIBUTED not in warning)


def assert_balanced(collection, *, may_lose_cpu=False):
    """`may_lose_cpu` is for a program that is meant to compute where it is not counted."""
    __tracebackhide__ = True
    info, jobs = describe(collection), collection.jobs
    kernel = sum(job.usage.get("cpu", 0) for job in jobs)
    if not any("cpu" in job.usage for job in jobs):
        assert (info["unattributed_cpu_us"], collection.has_calls) == (None, False), "The kernel's count is missing."
        return
    assert info["unattributed_cpu_us"] is not None, f"The kernel's count is missing for one of {jobs}."
    held, excused, error, allowance = (_of_samples if collection.profile else _of_calls)(collection, info, kernel)
    books = f"Of {kernel / MS:.1f} ms of CPU, {held / MS:.1f} ms are accounted for. {collection.warnings}"
    assert round(info["unattributed_cpu_us"] * 1000) == kernel - held, books
    unexplained = kernel - held - excused
    assert unexplained >= -error, f"CPU time was counted twice. {books}"
    is_narrowed = set(narrowing_keys(collection.definition_text)) - {"job"}
    was_cut = not collection.intact and not any(job.signal for job in jobs)
    if not (may_lose_cpu or is_narrowed or was_cut):
        assert unexplained <= error + allowance, f"{unexplained / MS:.1f} ms of CPU time were lost. {books}"


def _of_calls(collection, info, kernel):
    """Returns the CPU time that is accounted for, the part of the rest that has a known cause, the error of
    measurement, and what starting and ending may take."""
    hooked = [job for job in collection.jobs if job.method is Method.HOOKS]
    held = grand_totals(collection).get("cpu", 0) + (collection.overhead_removed_ns or 0)
    excused = kernel - sum(job.usage.get("cpu", 0) - (job.cpu_before_join_ns or 0) for job in hooked)
    starts = sum(_start_ns(collection, job) for job in hooked) + THREAD_NS * _thread_count(collection)
    return held, excused, 5 * MS + 0.05 * kernel, starts


def _of_samples(collection, info, kernel):
    """The same. A reading of a thread that queues for a processor can count as CPU time, so the error is wide."""
    interval = collection.profile.interval_ns
    held = (info["samples"] - info["misses"]) * interval
    unsampled = sum(
        job.usage.get("cpu", 0) for job in collection.jobs if job.method in (Method.OUTSIDE, Method.JOB_LEVEL)
    )
    admitted = (info["lost"] + info["discarded"]) * interval
    ends = (3 * interval + 20 * MS) * max(len(collection.jobs), _thread_count(collection))
    return held, info["misses"] * interval + unsampled, 20 * MS + 5 * interval + 0.3 * kernel, admitted + ends


def _start_ns(collection, job):
    is_fork = job.parent is not None and collection.jobs[job.parent].command == job.command
    return FORK_NS if is_fork else PYTHON_NS if job.runtime else NATIVE_NS


def _thread_count(collection):
    """An entry that pools threads has their number in its name."""
    pools = (re.search(r"[\d,]+", thread.name) if thread.tid is None else None for thread in collection.threads)
    return sum(int(pool[0].replace(",", "")) if pool else 1 for pool in pools)
