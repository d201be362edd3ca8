"""Samples are held against the kernel's count of CPU time."""

from types import SimpleNamespace

import pytest

from pex.abi.store import StoreRemark
from pex.analysis.jobs.unattributed import unattributed_warning
from pex.collectors.samples.warnings import _blind_spots
from tests.analysis.profiles import profiled


@pytest.mark.parametrize(("cpu_ms", "warned"), [(1500, ["too short"]), (1000, []), (900, []), (800, ["queued"])])
def test_too_few_or_too_many_samples_for_the_cpu_time(cpu_ms, warned):
    made = profiled()
    made.profile.stacks["samples"][:] = 0
    made.profile.stacks["samples"][0] = 1000
    for job in made.jobs:
        job.usage = {"cpu": cpu_ms * made.profile.interval_ns // len(made.jobs)}
    store = SimpleNamespace(remarks=StoreRemark.USED_POLLING | StoreRemark.SEES_KERNEL)
    text = " ".join([unattributed_warning(made), *_blind_spots(made, made.profile, store, is_whole=True)])
    assert [word for word in ("too short", "queued") if word in text] == warned
