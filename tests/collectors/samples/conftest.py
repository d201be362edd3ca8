"""Fixtures for the tests of sampling."""

import shutil

import pytest

pytest.register_assert_rewrite("tests.collectors.samples.toil")

from pex.collectors.samples.collector import has_events  # noqa: E402
from tests.collectors.samples.native import PROGRAMS  # noqa: E402
from tests.collectors.samples.toil import Toiler  # noqa: E402


@pytest.fixture
def toiler(built):
    return built(PROGRAMS / "toiler.c", "cc -D_GNU_SOURCE -pthread")


@pytest.fixture
def start_toiler(toiler, tmp_path):
    """Starts jobs of any name, which end with the test."""
    if not has_events():
        pytest.skip("needs perf events, to sample native code that is already running")
    jobs = []

    def start(name="toiler", under=()):
        if not (tmp_path / name).exists():
            shutil.copy(toiler, tmp_path / name)
        jobs.append(Toiler(*under, tmp_path / name))
        return jobs[-1]

    yield start
    for job in jobs:
        if job.popen.returncode is None:
            job.finish()
