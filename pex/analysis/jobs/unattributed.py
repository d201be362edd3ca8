"""The warning that much of the jobs' CPU time is in no row, with the reasons and their cures."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from math import inf
from pathlib import PurePath

from pex.analysis.jobs.balance import Balance, balances, cpu_ns
from pex.analysis.query.selections import narrowing_keys
from pex.analysis.samples.quality import was_sampled
from pex.model.collection import Collection
from pex.model.job import Job, Method
from pex.model.words import first_few
from pex.runtimes.languages import MANAGED_LANGUAGES, is_engine, language_of_job

_MS = 1_000_000
_LARGE_SHARE = 0.15
_LEAST_NS, _LEAST_INTERVALS = 100 * _MS, 20
"""Less unattributed time earns no warning, whatever its share: the limits for counted calls, and for samples."""
_FEW_STARTS_NS = 500 * _MS
"""Start-up time below this earns no warning, as any short run has it."""
_FORK_NS = 5 * _MS
"""The most that is put down to a forked child's start and exit, where no other reason is known."""
_UNTIMED_NS = 25 * _MS
"""The most CPU time that a job with one thread may use beyond its elapsed time, as it does before it is timed."""
_ENTRY_NS = 25 * _MS
"""The most that is put down to attaching to one job."""
_MENTIONED_SHARE = 0.2
"""A reason that explains a smaller share of the unattributed time is left out."""
_MOST_NAMED = 3
_NOT_COUNTABLE = ("job-level figures only", "has no figures for")
"""Words from the warnings about jobs that no definition would get hooks into."""

INCOMPLETE = "Incomplete: a part of the data is missing."
UNATTRIBUTED = "of the jobs' CPU time is charged to no procedure"
_OLD_WARNING = "The rest went in jobs or bursts too short to be caught"
"""Profiles of 0.1.0 have a warning of their own with these words."""


class _Reason(Enum):
    """Each value follows "went", and ends with the remedy. Its {} are job names, definition keys, or causes."""

    NOT_NAMED = "in jobs that were only measured from outside ({}). Name one with --pid or `job`, or use ALLJOBPROF."
    STATIC = "in static programs ({}), which the agent cannot enter. PGMPROF samples them."
    NOT_ENTERED = "in jobs that got no hooks, and were measured from outside ({}). PGMPROF samples them."
    NO_HOOKS = "in shells or system programs, which got no hooks ({}). List them in `pgm`, or use PGMPROF."
    NOT_IN_PGM = "in programs that `pgm` does not select ({}). List them there, or use PGMPROF."
    NOT_COUNTABLE = "in jobs whose calls pex could not count ({}). Another warning says why. PGMPROF samples them."
    IDLE_FORK = "in forked children that made no counted call ({}). PGMPROF samples them."
    BEFORE_JOIN = "by before pex joined a job ({}). Launch the job with `pex run`, or name its parent with --pid."
    START_UP = (
        "into starting, entering and ending processes: loading, an interpreter's start-up and pex's own set-up. "
        "PGMPROF samples a program from its start."
    )
    NARROWED = "outside the selection by {}. Widen it, or collect without it."
    CUT = "unrecorded, as data was cut. The other warnings have the cause and the cure."
    NO_PROCEDURE = "outside the counted procedures: {}. PGMPROF samples that time."
    TOO_SHORT = (
        "in jobs, threads or bursts too short to be caught, or while the sampler had no processor. CALLTREE counts "
        "every call, however short."
    )


@dataclass(frozen=True)
class _Part:
    reason: _Reason
    ns: int
    names: tuple[str, ...] = ()


def collection_warnings(collection: Collection) -> list[str]:
    """The collection's own warnings, after the one on its balance."""
    if not (first := unattributed_warning(collection)):
        return list(collection.warnings)
    return [first, *(warning for warning in collection.warnings if _OLD_WARNING not in warning)]


def unattributed_warning(collection: Collection) -> str:
    """The warning is empty if little is unattributed, or in a trace of kernel events alone, which has no CPU rows."""
    profile = collection.profile
    if collection.trace and not profile and collection.overhead_removed_ns is None:
        return ""
    measured = [balance for balance in balances(collection) if balance.unattributed_ns is not None]
    rest = sum(balance.unattributed_ns or 0 for balance in measured)
    whole = rest + sum(balance.rows_ns for balance in measured)
    least = _LEAST_INTERVALS * profile.interval_ns if profile else _LEAST_NS
    if rest < max(least, _LARGE_SHARE * whole):
        return ""

    amounts, names = defaultdict[_Reason, int](int), defaultdict[_Reason, list[str]](list)
    for balance in measured:
        for part in (_parts_of_samples if profile else _parts_of_calls)(collection, balance):
            if part.ns > 0:
                amounts[part.reason] += part.ns
                names[part.reason] += part.names
    if (starts := amounts.get(_Reason.START_UP, 0)) < _FEW_STARTS_NS and rest - starts < least:
        return ""
    ranked = sorted(amounts, key=lambda reason: -amounts[reason])
    reasons = [*ranked[:1], *(reason for reason in ranked[1:] if amounts[reason] >= _MENTIONED_SHARE * rest)]
    sentences = [f"{rest / whole:.0%} {UNATTRIBUTED}: {_seconds(rest)} of {_seconds(whole)}."]
    for reason in reasons:
        subject = "It" if amounts[reason] > 0.95 * rest else _seconds(amounts[reason])
        distinct = list(dict.fromkeys(names[reason]))
        named = ", or ".join(distinct) if reason is _Reason.NO_PROCEDURE else first_few(distinct, _MOST_NAMED)
        sentences.append(f"{subject} went {reason.value.format(named)}")
    return " ".join(sentences)


def _parts_of_calls(collection: Collection, balance: Balance) -> Iterator[_Part]:
    outside, unhooked, hooked = (
        [job for job in balance.jobs if job.method is method]
        for method in (Method.OUTSIDE, Method.JOB_LEVEL, Method.HOOKS)
    )
    keys = _narrowing(collection, balance)
    was_tried = balance.origin.command or unhooked or hooked or "`job`" in keys
    of_static = " ".join(warning for warning in collection.warnings if "static" in warning)
    for job in sorted(outside, key=_by_cpu):
        reason = _Reason.NOT_ENTERED if was_tried else _Reason.NOT_NAMED
        yield _Part(_Reason.STATIC if f" {job.name} (pid" in of_static else reason, cpu_ns([job]), (job.name,))
    of_uncountable = " ".join(each for each in collection.warnings if any(words in each for words in _NOT_COUNTABLE))
    hooked_commands = {job.command for job in hooked}
    for job in sorted(unhooked, key=_by_cpu):
        if f" {job.name} (pid" in of_uncountable:
            reason = _Reason.NOT_COUNTABLE
        elif job.command in hooked_commands and _is_fork(collection, job):
            reason = _Reason.IDLE_FORK
        else:
            reason = _Reason.NOT_IN_PGM if "`pgm`" in keys else _Reason.NO_HOOKS
        yield _Part(reason, cpu_ns([job]), (job.name,))

    rest = cpu_ns(hooked) - balance.overhead_ns - balance.rows_ns
    late = [job for job in hooked if job.cpu_before_join_ns]
    before_join = min(rest, sum(job.cpu_before_join_ns or 0 for job in late))
    yield _Part(_Reason.BEFORE_JOIN, before_join, tuple(job.name for job in sorted(late, key=_by_cpu)))
    rest -= before_join
    if rest <= sum(_start_up_ns(collection, job) if balance.origin.command else _ENTRY_NS for job in hooked):
        yield _Part(_Reason.START_UP, rest)
    else:
        yield _remainder(collection, balance, keys, _Part(_Reason.NO_PROCEDURE, rest, _causes(collection, hooked)))


def _causes(collection: Collection, hooked: list[Job]) -> tuple[str, ...]:
    """Where these jobs can have used CPU time outside their procedures, going by what the collection shows of them."""
    programs = {name for each in collection.objects for name in (each.program, PurePath(each.path).name)}
    languages = set(map(language_of_job, hooked))
    possible = {
        **{each.uncounted_time: each in languages for each in MANAGED_LANGUAGES},
        "in threads that start, end or run only code with no hooks": _has_threads(collection, hooked),
        "in starting and ending forked children": any(_is_fork(collection, job) for job in hooked),
        "in a system program that a job went on to exec": any(_ended_unhooked(job, programs) for job in hooked),
    }
    causes = tuple(cause for cause, is_possible in possible.items() if is_possible)
    return causes or ("in code with no hooks that none of them called, as when a program is loaded or exits",)


def _has_threads(collection: Collection, hooked: list[Job]) -> bool:
    """A thread that made no counted call is not listed, but it can give its job more CPU time than elapsed time."""
    listed = Counter(thread.job for thread in collection.threads)
    several = {thread.job for thread in collection.threads if listed[thread.job] > 1 or thread.tid is None}
    identities = {id(collection.jobs[index]) for index in several}
    return any(
        id(job) in identities or job.usage.get("cpu", 0) > job.usage.get("elapsed", inf) + _UNTIMED_NS for job in hooked
    )


def _ended_unhooked(job: Job, hooked_programs: set[str]) -> bool:
    """Whether the job's last program is neither an engine nor hooked. A job has that program's name and command."""
    program = PurePath(job.command.partition(" ")[0].strip("'")).name
    return not is_engine(program) and hooked_programs.isdisjoint((program, job.name))


def _parts_of_samples(collection: Collection, balance: Balance) -> Iterator[_Part]:
    """`pgm` makes misses. `task` and `trigger` drop samples without a trace."""
    keys = [key for key in _narrowing(collection, balance) if key != "`pgm`"]
    unsampled = cpu_ns([job for job in balance.jobs if not was_sampled(job)])
    rest = (balance.unattributed_ns or 0) - balance.misses_ns - unsampled
    yield _Part(_Reason.NARROWED, balance.misses_ns, ("`pgm`",))
    yield _Part(_Reason.CUT if _was_cut(collection, balance) else _Reason.TOO_SHORT, unsampled)
    yield _remainder(collection, balance, keys, _Part(_Reason.TOO_SHORT, rest))


def _remainder(collection: Collection, balance: Balance, keys: list[str], rest: _Part) -> _Part:
    """The reason for the remaining time of jobs that have rows. `job` leaves whole jobs out, with their CPU time."""
    if within_jobs := tuple(key for key in keys if key != "`job`"):
        return _Part(_Reason.NARROWED, rest.ns, within_jobs)
    return _Part(_Reason.CUT, rest.ns) if _was_cut(collection, balance) else rest


def _was_cut(collection: Collection, balance: Balance) -> bool:
    """A killed job, one that outlived the command and lost events make a collection incomplete, but cost no rows."""
    jobs = balance.jobs
    was_outlived = balance.origin.command and jobs[0].ended and not all(job.ended for job in jobs)
    lost_events = collection.trace and balance.origin.lost
    return not (balance.origin.intact or was_outlived or lost_events or any(job.signal for job in jobs))


def _narrowing(collection: Collection, balance: Balance) -> list[str]:
    """A merged collection has the text of its first origin's definition only."""
    is_known = balance.origin.definition == collection.origins_or_self[0].definition
    return [f"`{key}`" for key in narrowing_keys(collection.definition_text) if is_known]


def _is_fork(collection: Collection, job: Job) -> bool:
    return job.parent is not None and collection.jobs[job.parent].command == job.command


def _start_up_ns(collection: Collection, job: Job) -> int:
    return _FORK_NS if _is_fork(collection, job) else language_of_job(job).start_ns


def _by_cpu(job: Job) -> int:
    return -job.usage.get("cpu", 0)


def _seconds(ns: int) -> str:
    return f"{ns / 1e9:,.2f} s" if ns >= 1000 * _MS else f"{ns / _MS:.0f} ms"
