"""How a profile was sampled, and how far its shares can be trusted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pex.analysis.samples.locations import of_kind
from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.forest import nearest
from pex.model.job import Job, Method
from pex.model.samples.profile import Profile
from pex.model.symbol import SymbolKind

_Z = 1.959964
"""The standard deviations that hold 95% of a normal distribution."""
_ENOUGH_READINGS = 100
_SHORTEST_INTERVAL_NS = 100_000


@dataclass(frozen=True)
class Sampling:
    """The members are keys of the JSON report's `collection`."""

    prftype: str
    method: str
    interval_us: float
    rate_asked_hz: float
    rate_achieved_hz: float | None
    """Readings for each second of the CPU time that was sampled."""
    readings: int
    samples: int
    wait_samples: int
    discarded: int
    misses: int
    miss_percent: float | None
    wait_misses: int
    modules_without_samples: int | None
    svc_method: str | None
    svc_exact: bool | None

    @classmethod
    def of(cls, collection: Collection, profile: Profile) -> "Sampling":
        stacks, calls = profile.stacks, profile.system_calls
        missed = of_kind(collection, profile, SymbolKind.MISSED)[stacks.location]
        samples, misses = int(stacks["samples"].sum()), int(stacks["samples"][missed].sum())
        cpu_ns = sampled_cpu_ns(collection, profile)
        return cls(
            prftype="*JOB" if profile.whole_stacks else "*PGM",
            method=profile.method,
            interval_us=profile.interval_ns / 1000,
            rate_asked_hz=round(1e9 / profile.interval_ns, 1),
            rate_achieved_hz=round(profile.readings * 1e9 / cpu_ns, 1) if cpu_ns else None,
            readings=profile.readings,
            samples=samples,
            wait_samples=int(stacks["wait_samples"].sum()),
            discarded=profile.discarded,
            misses=misses,
            miss_percent=round(100 * misses / samples, 4) if samples else None,
            wait_misses=int(stacks["wait_samples"][missed].sum()),
            modules_without_samples=modules_without_samples(collection, profile),
            svc_method=calls.method or None,
            svc_exact=calls.exact if calls.method else None,
        )


def sampled_cpu_ns(collection: Collection, profile: Profile) -> int:
    return profile.cpu_ns or sum(job.usage.get("cpu", 0) for job in collection.jobs if was_sampled(job))


def was_sampled(job: Job) -> bool:
    return job.method not in (Method.OUTSIDE, Method.JOB_LEVEL)


def modules_without_samples(collection: Collection, profile: Profile) -> int | None:
    """None if no program's modules are known. A sample in an inlined function also counts for the one that holds it."""
    modules = {(extent.program, extent.module) for extent in profile.extents if extent.symbol is None}
    if not modules:
        return None
    stacks = profile.stacks
    rows = np.flatnonzero(stacks.has_figures())
    holders = nearest(stacks.parent, profile.rows_where(lambda location: not location.is_inlined))[rows]
    locations = np.unique(stacks.location[np.append(rows, holders[holders != NONE])])
    symbols = (collection.symbols[profile.locations[location].symbol] for location in locations.tolist())
    return len(modules - {(symbol.program, symbol.module) for symbol in symbols})


def margin(share: NDArray[np.float64], readings: int) -> NDArray[np.float64]:
    """Half the width of Agresti and Coull's 95% interval, in points. Unlike the textbook one it is never 0."""
    count = readings + _Z**2
    adjusted = (share * readings + _Z**2 / 2) / count
    return np.round(100 * _Z * np.sqrt(adjusted * (1 - adjusted) / count), 4)


def too_few(profile: Profile) -> list[str]:
    if profile.readings >= _ENOUGH_READINGS:
        return []
    cure = "Sample a longer run"
    if profile.interval_ns > _SHORTEST_INTERVAL_NS:
        cure += f", or set interval below {profile.interval_ns / 1e6:g} (it goes down to 0.1 ms)"
    if not profile.readings:
        return [f"Too few samples: none was taken on a processor, so CPU time has no shares. {cure}."]
    widest = margin(np.array([0.5]), profile.readings)[0]
    samples = int(profile.stacks["samples"].sum())
    taken, why = f"{samples:,} on a processor", ""
    if samples != profile.readings:
        taken = f"the {taken} rest on {profile.readings} reading{'s' * (profile.readings != 1)} of the stack"
    if samples > profile.readings:
        why = " A reading counts as several samples if the sampler was late or its timer is coarse."
    return [
        f"Too few samples to trust the shares of CPU time: {taken}, "
        f"so a share may be off by {widest:.0f} points.{why} {cure}."
    ]
