"""How a profile's samples were taken, and what is missing from them."""

from pex.abi.session import SessionState
from pex.abi.store import JobRemark, StoreRemark
from pex.collectors.samples.config import STORE
from pex.collectors.wording import perf_cure, subject
from pex.model.collection import Collection
from pex.model.samples.profile import Profile
from pex.model.symbol import KERNEL, UNSEEN
from pex.process.attach.target import ptrace_cure
from pex.recorder.control import has_writer
from pex.recorder.store import Store
from pex.runtimes.table import MANAGED
from pex.session.session import Session

_NOTABLE_SHARE, _NOTABLE_SAMPLES = 0.1, 20

KERNEL_CURE = (
    "To see which native code leads into the kernel, run pex with sudo or allow it with "
    "`sudo sysctl kernel.perf_event_paranoid=1`."
)

_MANAGED = " or ".join(runtime.language.title for runtime in MANAGED)
_METHODS = {
    StoreRemark.USED_POLLING: f"reading {_MANAGED}'s stacks from outside",
    StoreRemark.USED_EVENTS: "perf events",
    StoreRemark.USED_TIMERS: "CPU timers in the job",
}


def method_of(store: Store) -> str:
    used = " and ".join(phrase for remark, phrase in _METHODS.items() if remark in store.remarks) or "reading /proc"
    return used if StoreRemark.HAS_EVENTS in store.remarks else f"{used}, as perf events are forbidden"


def add_sampling_warnings(
    collection: Collection, profile: Profile, session: Session, store: Store, job_numbers: dict[int, int]
) -> None:
    """Call it before the profile is narrowed."""
    warnings, remarks = collection.warnings, store.remarks
    about_jobs = {
        JobRemark.NO_MEMORY_ACCESS: f"may not be read, so it has no {_MANAGED} frames and no stacks for its waits. "
        + ptrace_cure(),
        **dict(remark for runtime in MANAGED for remark in runtime.remarks),
        JobRemark.UNSTEADY_STACKS: "went in and out of generators or extensions faster than it could be read, so some "
        "of their samples lie at neighbouring statements. Let pex use the job's processors, and keep other work off "
        "them.",
    }
    for remark, sentence in about_jobs.items():
        if jobs := [collection.jobs[new] for old, new in job_numbers.items() if store.jobs[old].remarks & remark]:
            warnings.append(f"{subject(jobs)} {sentence}")

    storage = f"Raise maxstg ({session.definition.max_storage_kb} KB) or interval."
    if StoreRemark.DISK_FULL in remarks:
        warnings.append(
            f"No space was left in {session.memory.parent}, so from then on samples with new stacks were lost. "
            "Make room, or set PEXPLORE_DATA_AREAS to another directory."
        )
    elif StoreRemark.STORE_FULL in remarks:
        warnings.append(f"Storage ran out, so later samples of new code, threads and jobs were lost. {storage}")
    elif StoreRemark.STACKS_FULL in remarks:
        warnings.append(f"Storage ran short, so later samples with new stacks lie below (outer frames). {storage}")
    elif StoreRemark.TIMED_SAMPLES_FULL in remarks:
        warnings.append(f"Storage ran short, so later samples are counted without their times. {storage}")
    if StoreRemark.FEW_DESCRIPTORS in remarks:
        warnings.append("The sampler ran short of descriptors, so some stacks may be (not seen). Raise `ulimit -n`.")
    has_died = store.header.followed_state != SessionState.STOPPED and not has_writer(session.memory / STORE)
    if has_died:
        warnings.append("The sampler was killed or ran out of memory, and the samples end there.")
    collection.intact &= not (has_died or remarks & (StoreRemark.DISK_FULL | StoreRemark.STORE_FULL))
    warnings += _blind_spots(collection, profile, store)


def _blind_spots(collection: Collection, profile: Profile, store: Store) -> list[str]:
    stacks, found = profile.stacks, []
    total = int(stacks["samples"].sum())

    def notable(samples: float, whole: float) -> bool:
        return samples >= max(_NOTABLE_SAMPLES, _NOTABLE_SHARE * whole)

    def at_roots(symbol: object) -> int:
        is_it = profile.rows_where(lambda at: at.symbol >= 0 and collection.symbols[at.symbol] == symbol)
        return int(stacks["samples"][is_it & (stacks.parent < 0)].sum())

    if notable(unseen := at_roots(UNSEEN), total):
        has_events = StoreRemark.HAS_EVENTS in store.remarks
        cause = (
            "They are of another user's jobs, of 32-bit code, or of more busy threads than `ulimit -l` has room for."
            if has_events
            else f"Without perf events, that takes a dynamically linked command that pex launches. {perf_cure()}"
        )
        found.append(f"Native code could not be sampled for {unseen / total:.0%} of the CPU: see (not seen). {cause}")
    if StoreRemark.SEES_KERNEL not in store.remarks and notable(in_kernel := at_roots(KERNEL), total):
        found.append(f"{in_kernel / total:.0%} of the CPU was spent in the kernel. {KERNEL_CURE}")
    return found
