"""Why two runs cannot show that nothing became worse. A run that broke off or lost data looks like an improvement."""

import signal
from collections.abc import Iterator

from pex.analysis.compare.noise import Noise
from pex.analysis.compare.runs import Run
from pex.analysis.compare.speed import sampled_share
from pex.analysis.jobs.balance import balances
from pex.analysis.platform import Platform, platform_of
from pex.model.collection import Collection
from pex.model.job import Job, Method
from pex.model.metrics import Time
from pex.model.words import first_distinct

_LEAST_SAMPLED = 0.25
"""The least share of the jobs' CPU time that must have samples. The comparison corrects a smaller shortfall."""
_UNATTRIBUTED_FLOOR_US = 10_000
"""Starting and ending a few processes varies by several milliseconds."""


def defects(base: Run, new: Run) -> list[str]:
    """The reasons, as sentences, why these runs cannot pass the gate."""
    return [
        *(f"The base run {defect}." for defect in _of_one(base)),
        *(f"The new run {defect}." for defect in (*_of_one(new), *_against_base(base, new))),
    ]


def failures(collection: Collection) -> Iterator[str]:
    """Phrases that can follow "The run". A command's children may end with any status, as `grep` does."""
    origins, platform = collection.origins_or_self, platform_of(collection)
    first_jobs = {job.origin: job for job in reversed(collection.jobs)}
    commands = [job for origin, job in first_jobs.items() if origins[origin].command]
    failed = [job for job in commands if job.exit_status]
    cut_short = [
        job for job in collection.jobs if job.signal or platform.abnormal_end(job) or job.ended_without_exiting
    ]
    failed += [job for job in cut_short if not job.was_dismissed]
    if failed:
        yield f"failed: {_endings(failed, platform)}"
    elif collection.command_status:
        yield f"failed: its command ended with status {collection.command_status}"
    if collection.trace and collection.lost:
        yield f"lost {collection.lost:,} events"
    elif not collection.intact and (_lacks_more(collection) or not any(job.signal for job in cut_short)):
        yield "is incomplete"


def _lacks_more(collection: Collection) -> bool:
    """Whether an incomplete run shows another cause than a job's signal. A dismissed job leaves statistics complete."""
    if collection.type == "*STATS" and all(job.was_dismissed for job in collection.jobs if job.signal):
        return True
    return bool(collection.lost or (collection.command and not all(job.ended for job in collection.jobs)))


def _of_one(run: Run) -> Iterator[str]:
    collection = run.collection
    yield from failures(collection)
    if collection.lost and collection.intact and not (collection.trace or collection.profile):
        yield f"lost {collection.lost:,} calls"
    if run.declared.is_sampled and (share := sampled_share(collection)) is not None and share < _LEAST_SAMPLED:
        yield f"has samples for only {share:.0%} of its CPU time"


def _against_base(base: Run, new: Run) -> Iterator[str]:
    before, after = base.collection, new.collection
    usual = {(job.name, _status(job)) for job in before.jobs}
    failed = [job for job in after.jobs if _status(job) and (job.name, _status(job)) not in usual]
    failed = [job for job in failed if not job.was_dismissed]
    if failed and not any(failures(after)):
        yield f"has jobs that failed, and did not in the base: {_endings(failed, platform_of(after))}"
    if new.type == "task":
        if unmeasured := _jobs_with(base, known=True) & _jobs_with(new, known=False):
            yield f"has no {new.metric} for {first_distinct(sorted(unmeasured))}"
    elif new.type == "svc":
        if before.profile and after.profile and before.profile.system_calls.exact > after.profile.system_calls.exact:
            yield "has only lower bounds for its system calls"
    elif new.type != "profile" and (bare := _hooked(before) & ({job.name for job in after.jobs} - _hooked(after))):
        yield f"had no hooks in {first_distinct(sorted(bare))}"


def _status(job: Job) -> int:
    """The job's status as a shell gives it, or 0 if it is not known."""
    return 128 + job.signal if job.signal else job.exit_status or 0


def _jobs_with(run: Run, *, known: bool) -> set[str]:
    return {row.get("job") or "" for row in run.report.rows if (row[run.metric] is not None) == known} - {""}


def _hooked(collection: Collection) -> set[str]:
    return {job.name for job in collection.jobs if job.method is Method.HOOKS}


def _endings(jobs: list[Job], platform: Platform) -> str:
    return first_distinct(f"{job.name} {platform.abnormal_end(job) or _ending(job)}" for job in jobs)


def _ending(job: Job) -> str:
    if job.signal:
        return f"got {signal.Signals(job.signal).name if job.signal in set(signal.Signals) else 'a fatal signal'}"
    return f"ended with status {job.exit_status}" if job.exit_status else "ended without exiting"


def _cpu_us(run: Run) -> tuple[float, float, float]:
    """A run's CPU time: in rows, in none, and removed as the hooks' cost."""
    parts = balances(run.collection)
    rest = sum(each.known_unattributed_ns for each in parts)
    return sum(each.rows_ns for each in parts) / 1000, rest / 1000, sum(each.overhead_ns for each in parts) / 1000


def unattributed_defects(base: Run, new: Run, noise: Noise | None, percent: float) -> list[str]:
    """A defect if CPU time in no procedure, such as a static program's, rose: no row shows that. The rise must be over
    `percent` of the base's CPU time, and more than any `noise`."""
    if new.type != "stats" or Time.CPU not in new.declared.time:
        return []
    (in_rows, before, base_overhead), (_, after, new_overhead) = _cpu_us(base), _cpu_us(new)
    # The time may be native code's, which is excused on a slower machine and need not gain on a faster one.
    factor = max(1, noise.speed.usual_factor) if noise and noise.speed else 1
    expected, whole = before * factor, (in_rows + before) * factor
    overhead = max(base_overhead, new_overhead)
    allowance = max(_UNATTRIBUTED_FLOOR_US, noise.unattributed_allowance(expected, overhead)) if noise else 0
    if after - expected <= max(allowance, whole * percent / 100):
        return []
    return [
        f"The new run has {after / 1000:,.1f} ms of CPU time in no procedure, and the base "
        f"{before / 1000:,.1f} ms. See which jobs used it with --type task --metric cpu."
    ]
