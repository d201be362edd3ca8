"""Checking a store. No job is meant to write one, but one of the runner's user can."""

from pathlib import Path

import numpy as np

from pex.abi.causes import Cause
from pex.abi.store import AWAIT_CODE, FIRST_CODE, WAIT_CODE, CodeKind, NodeEntry, StoreHeader, TimedSampleEntry
from pex.process.untrusted import LARGEST_FIGURE, LARGEST_TOTAL
from pex.recorder.store import Store, read_store

_WITH_ONE_TEXT = (CodeKind.MAPPED_FILE, CodeKind.WEB_REQUEST)


def read_sound_store(path: Path, interval_ns: int = 0) -> Store:
    """A store that is not sound reads as empty and damaged. Only the sampler's store has an interval."""
    store = read_store(path)
    if store.header.interval_ns == interval_ns and _leads_somewhere(store) and _is_plausible(store):
        return store
    nodes, timed_samples = np.zeros(0, np.dtype(NodeEntry)), np.zeros(0, np.dtype(TimedSampleEntry))
    return Store(StoreHeader(interval_ns=interval_ns), [], [], [], nodes, timed_samples, is_damaged=True)


def _leads_somewhere(store: Store) -> bool:
    """Whether every index and id refers to an entry that exists."""
    nodes = store.nodes
    is_leaf = np.isin(nodes["code_id"], (WAIT_CODE, AWAIT_CODE))
    return bool(
        all(min(job.pid, job.own_pid) >= 0 for job in store.jobs)
        and all(thread.tid >= 0 and thread.job < len(store.jobs) for thread in store.threads)
        and all(code.entry.job < len(store.jobs) for code in store.codes)
        and {code.entry.kind for code in store.codes} <= set(CodeKind)
        and all(code.entry.kind in _WITH_ONE_TEXT or len(code.texts) >= 3 for code in store.codes)
        and (nodes["code_id"] < FIRST_CODE + len(store.codes)).all()
        and (nodes["thread"] < len(store.threads)).all()
        and ((nodes["parent"] >= -1) & (nodes["parent"] < np.arange(len(nodes)))).all()
        and ((nodes["parent"] < 0) | (nodes["thread"][nodes["parent"]] == nodes["thread"])).all()
        and (nodes["detail"]["cause"][nodes["code_id"] == WAIT_CODE] < Cause.CAUSES).all()
        and (nodes["parent"][is_leaf] >= 0).all()
        and not is_leaf[nodes["parent"][nodes["parent"] >= 0]].any()
        and (store.timed_samples["node"] < len(nodes)).all()
        and (store.timed_samples["is_wait"] <= 1).all()
    )


def _is_plausible(store: Store) -> bool:
    """What is added up later is added up here, so that no sum can overflow."""
    header, jobs, threads, interval_ns = store.header, store.jobs, store.threads, max(store.header.interval_ns, 1)
    counts = store.nodes["metrics"], store.timed_samples["count"]
    figures = (
        header.own_cpu_ns,
        max((max(job.first_ns, job.ended_ns, job.peak_memory_bytes) for job in jobs), default=0),
        int(store.timed_samples["time_ns"].max(initial=0)),
    )
    totals = (
        header.lost * interval_ns,
        sum(job.read_bytes + job.write_bytes for job in jobs),
        sum(each.cpu_ns + each.lost_ns + each.faults + each.readings + each.discarded for each in threads),
        sum(each.intervals for each in threads) * interval_ns,
        sum(float(each.sum(dtype=np.float64)) for each in counts) * interval_ns,
    )
    return max(figures) < LARGEST_FIGURE and max(totals) < LARGEST_TOTAL
