"""A probe of sampling, on a Python that pex did not start."""

from collections.abc import Iterator
from contextlib import closing

from pex.abi.store import JobRemark, StoreRemark
from pex.collectors.samples.config import STORE
from pex.collectors.samples.warnings import KERNEL_CURE
from pex.collectors.wording import perf_cure
from pex.definition.toml import from_toml
from pex.doctor.finding import Finding
from pex.doctor.trial import UnrelatedJob, trial
from pex.library import Library
from pex.model.errors import PexError
from pex.process.attach.target import ptrace_cure
from pex.recorder.store import read_store
from pex.runner.attach.joining import checked_processes
from pex.session.session import Request

_DEFINITION = from_toml('type = "*PROFILE"', origin="pex doctor", default_name="PROBE")
_ENOUGH_READINGS, _MOST_ROUNDS = 5, 20_000


def sampling(_library: Library) -> Iterator[Finding]:
    with closing(UnrelatedJob()) as job:
        request = Request(processes=checked_processes((job.pid,), is_sampled=True))
        with trial(request, _DEFINITION) as running:
            for collector in running.collectors:
                collector.follow(running.monitor.running)
            for _ in range(_MOST_ROUNDS):
                job.work()
                store = read_store(running.session.memory / STORE)
                if sum(thread.readings for thread in store.threads) >= _ENOUGH_READINGS:
                    break
            else:
                raise PexError("No samples came. The sampler needs to read a job's files in /proc.")
    gaps = []
    if StoreRemark.HAS_EVENTS not in store.remarks:
        gaps.append(
            f"Perf events are forbidden, so native code is seen only in commands that pex launches. {perf_cure()}"
        )
    if store.jobs[0].remarks & JobRemark.NO_MEMORY_ACCESS:
        gaps.append(f"Python's frames and waits' stacks are seen only in commands that pex launches. {ptrace_cure()}")
    if gaps:
        yield Finding("partly", " ".join(gaps))
    else:
        kernel = "" if StoreRemark.SEES_KERNEL in store.remarks else f". {KERNEL_CURE}"
        yield Finding("yes", f"Sampled a running job, with perf events: pex start LOOK ALLJOBPROF --pid N{kernel}")
