"""Samples are held against the kernel's count of CPU time."""

import pytest

from pex.analysis.jobs.unattributed import unattributed_warning
from tests.analysis.profiles import profiled


@pytest.mark.parametrize(("cpu_ms", "is_warned"), [(1500, True), (1000, False), (900, False)])
def test_too_few_samples_for_the_cpu_time(cpu_ms, is_warned):
    made = profiled()
    made.profile.stacks["samples"][:] = 0
    made.profile.stacks["samples"][0] = 1000
    for job in made.jobs:
        job.usage = {"cpu": cpu_ms * made.profile.interval_ns // len(made.jobs)}
    assert ("too short" in unattributed_warning(made)) == is_warned
