"""Sampling programs/toiler.c, whose own CPU clock is the oracle."""

import select
import subprocess

import numpy as np
import pytest

import pex as package
from pex.model.samples.profile import AWAITING
from pex.records.reader import read_collection
from tests.books import other_warnings
from tests.command import PATIENCE_S

BURN = """
def burn():
    import time
    end = time.thread_time() + 0.2
    while time.thread_time() < end: pass
"""


class Samples:
    """A collection, read in this process."""

    def __init__(self, path):
        self.path, opened = path, package.open(path)
        self.info, self.rows, self.warnings = opened.info, opened.flat(), other_warnings(opened.warnings)
        self.collection = read_collection(path)
        self.names = sorted(job.name for job in self.collection.jobs)

    def ms(self, procedure, column="cum_samples"):
        return sum(row[column] for row in self.rows if row["procedure"] == procedure) * self.info["interval_us"] / 1000

    def awaited(self, ms, times=1):
        """For a figure of so many waits, in a job that always has a suspended task. Each can be off by as much as the
        sampler was late in this run, which shows in the gaps between the stored awaits."""
        if not (timed := self.collection.profile.timed_samples).count.size:  # *PGM keeps no times.
            return pytest.approx(ms, rel=0.1, abs=120)
        timed = timed.where(timed.waiting == AWAITING)
        gap_ms = max(np.diff(timed.time_ns).max() / 1e6, timed.count[timed.time_ns == timed.time_ns[0]].max())
        return pytest.approx(ms, abs=times * float(gap_ms))

    def assert_burned(self, **expected):
        """What the sampler admits to having lost may be missing. It must not be most."""
        lost_ms = self.info["lost"] * self.info["interval_us"] / 1000
        for procedure, ms in expected.items():
            least, most = max(0.6 * ms - lost_ms, 0.1 * ms), 1.4 * ms
            assert least <= self.ms(procedure) <= most, (procedure, self.ms(procedure), self.info, self.warnings)


class Toiler:
    """One that is already running."""

    def __init__(self, *command):
        self.popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.pid = self("")

    def __call__(self, order):
        self.popen.stdin.write(order.encode() + b"\n")
        assert select.select([self.popen.stdout], [], [], PATIENCE_S)[0], "The job does not answer."
        return int(self.popen.stdout.readline())

    def finish(self):
        self.popen.communicate(timeout=PATIENCE_S)
        return self.popen.returncode


def define(pex, **keys):
    pex.env["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin as numpy is imported.
    return pex.define(**{"type": "*PROFILE", "prftype": "*JOB", "mincpu": 100, **keys})


def run(pex, *command, keys=None, **options):
    outcome = pex.collect(*command, definition=define(pex, **keys or {}), **options)
    samples = Samples(outcome.collection)
    samples.process = outcome.process
    return samples


def save(pex, verb="stop"):
    pex(verb, "LOOK", "--output", "saved.pex", "--replace")
    return Samples(pex.cwd / "saved.pex")
