"""Which report answers a query on a trace that names none."""

import signal
from dataclasses import replace

from pex.analysis.events.event_list import sorts_by_duration
from pex.analysis.events.operations import COMMITS, IO, LOCKS, TRAFFIC
from pex.analysis.query.query import EVENT_FILTERS, INDEXING, Query
from pex.model.collection import Collection
from pex.model.events.kinds import EventKind
from pex.model.events.trace import Trace
from pex.model.job import Job

_OPERATIONS = {"io": IO, "locks": LOCKS, "traffic": TRAFFIC, "commits": COMMITS}
SUMMARIES = {"heap": (EventKind.ALLOC,), **{name: each.kinds for name, each in _OPERATIONS.items()}}
"""The summary reports, each with the kinds of event of which it needs at least one."""
_ASKED_TO_END = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE)
_OF_SAMPLES = {"--range", "--source", "--charge-back", *INDEXING}


def with_type(collection: Collection, trace: Trace, asked: Query) -> Query:
    if asked.type is not None:
        return asked
    if asked.screen is None or asked != Query(screen=asked.screen):
        return replace(asked, type=_implied(collection, trace, asked))
    dead = crashed(collection, trace)
    # The kernel kills a job that has run out of memory, and then its heap says more than its last stack.
    if dead and not (collection.heap and EventKind.CALL not in trace.kinds and dead[0].signal == signal.SIGKILL):
        return replace(asked, type="stacks", brief=True, jobs=tuple(str(job.pid) for job in dead))
    chosen = _main_report(collection, trace)
    return replace(asked, type=chosen, brief=True, top=asked.screen if chosen == "trace" else None)


def crashed(collection: Collection, trace: Trace) -> list[Job]:
    """A signal that asks a job to end is no crash, unless it ends the very command of a call trace. The signal
    may not be known for an attached job, or for a command that outlived the runner."""
    first = collection.jobs[:1] if EventKind.CALL in trace.kinds else []
    return [
        job
        for job in collection.jobs
        if (job.signal and (job.signal not in _ASKED_TO_END or job in first))
        or (job.ended_without_exiting and (not collection.command or job is collection.jobs[0]))
    ]


def summaries(trace: Trace) -> list[str]:
    """The summary reports that have events, the one with most first."""
    counts = trace.counts()
    sizes = {name: sum(counts.get(kind, 0) for kind in kinds) for name, kinds in SUMMARIES.items()}
    return sorted((name for name, size in sizes.items() if size), key=lambda name: -sizes[name])


def _main_report(collection: Collection, trace: Trace) -> str:
    if EventKind.CALL in trace.kinds:
        return "trace"
    if summaries(trace)[:1] == ["traffic"] and EventKind.HOLD in trace.counts():
        return "locks"
    return next(iter(summaries(trace)), "profile" if collection.profile and len(collection.profile.stacks) else "trace")


def _implied(collection: Collection, trace: Trace, query: Query) -> str:
    choices = set(query.choices())
    by_samples = collection.profile and EventKind.CALL not in trace.kinds
    if query.forbid:
        return "stats"
    if query.target:
        return next((name for name, each in _OPERATIONS.items() if each.target == query.target), "traffic")
    if choices & _OF_SAMPLES or query.level not in (None, "program", "module", "class", "procedure"):
        return "profile"
    if query.level == "class" and collection.profile:
        return "profile"
    if query.view:
        return "profile" if by_samples else "stats"
    if sorts_by_duration(query) and EventKind.CALL in trace.kinds and not query.level:
        return "trace"
    ranks = query.level or query.sort or query.min_percent is not None
    if not ranks and (query.screen is None or query.columns or choices & {"--event", "--last", "--depth"}):
        return "trace"
    chosen = _main_report(collection, trace)
    if chosen == "profile" and choices.intersection(EVENT_FILTERS):
        return "trace"
    return "stats" if chosen == "trace" and ranks else chosen
