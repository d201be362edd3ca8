"""Checking the sampler's file. No job is meant to write it, but one of the runner's own user can."""

import numpy as np

from pex.collector.sampling.layout import FIRST_UNIT, MomentEntry, NodeEntry, StoreHeader, UnitKind
from pex.collector.sampling.store import Store

_LARGEST_COUNT, _LATEST_NS = 2**32, 2**56


def is_sound(store: Store, interval_ns: int) -> bool:
    """Whether every index leads somewhere, and no figure is beyond all reason."""
    header, nodes, moments = store.header, store.nodes, store.moments
    times = [header.own_cpu_ns, *(max(job.first_ns, job.ended_ns) for job in store.jobs)]
    times += [max(each.cpu_ns, each.lost_ns, each.intervals * interval_ns) for each in store.threads]
    counts = [header.lost, *(max(each.readings, each.discarded) for each in store.threads)]
    return bool(
        header.interval_ns == interval_ns
        and max(times) < _LATEST_NS
        and max(counts) < _LARGEST_COUNT
        and all(job.own_pid >= 0 for job in store.jobs)
        and all(thread.tid >= 0 for thread in store.threads)
        and all(unit.entry.job < len(store.jobs) for unit in store.units)
        and all(unit.entry.kind == UnitKind.IMAGE_UNIT or len(unit.texts) >= 3 for unit in store.units)
        and (nodes["unit"] < FIRST_UNIT + len(store.units)).all()
        and (nodes["thread"] < len(store.threads)).all()
        and ((nodes["parent"] >= -1) & (nodes["parent"] < np.arange(len(nodes)))).all()
        and ((nodes["parent"] < 0) | (nodes["thread"][nodes["parent"]] == nodes["thread"])).all()
        and (np.maximum(nodes["samples"], nodes["wait_samples"]) < _LATEST_NS // interval_ns).all()
        and (moments["node"] < len(nodes)).all()
        and (moments["time_ns"] < _LATEST_NS).all()
    )


def empty_store(interval_ns: int) -> Store:
    header = StoreHeader(interval_ns=interval_ns)
    return Store(header, [], [], [], np.zeros(0, np.dtype(NodeEntry)), np.zeros(0, np.dtype(MomentEntry)))
