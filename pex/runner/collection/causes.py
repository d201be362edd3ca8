"""The causes of a job's wait, from those of its threads."""

from collections import defaultdict
from operator import itemgetter

from pex.model.collection import Collection
from pex.model.job import divided
from pex.model.metrics import WAIT, WAIT_CAUSES

_NAMES = [metric.name for metric in WAIT_CAUSES.values()]
_causes_of = itemgetter(*_NAMES)


def divide_jobs_waits(collection: Collection) -> None:
    """A job's wait is its elapsed time less the CPU time of all its threads, and is divided as their waits are."""
    of_job: dict[int, list[tuple[int, ...]]] = defaultdict(list)
    for thread in collection.threads:
        if _NAMES[0] in thread.usage:
            of_job[thread.job].append(_causes_of(thread.usage))
    for job, threads in of_job.items():
        if WAIT.name in (usage := collection.jobs[job].usage):
            usage |= divided(usage[WAIT.name], list(map(sum, zip(*threads, strict=True))))
