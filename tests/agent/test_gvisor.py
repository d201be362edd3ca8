"""gVisor's /proc has no boot_id and no schedstat, spells `rchar` as `char`, and counts CPU time in whole ticks."""

import itertools
import os
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pex.collectors import wording
from pex.doctor import collecting, surroundings
from pex.process import procfs
from pex.process.observation import Observation
from tests.command import PATIENCE_S, PEX, PROGRAMS

RUNSC = ["runsc", "--network=none", "--ignore-cgroups", "do"]


@pytest.fixture
def gvisor_proc(monkeypatch):
    read = procfs._read

    def read_as_under_gvisor(path, *size):
        is_missing = path.endswith(("/boot_id", "/schedstat")) or ("/task/" in path and path.endswith("/io"))
        return b"" if is_missing else read(path, *size).replace(b"rchar:", b"char:")

    monkeypatch.setattr(procfs, "_read", read_as_under_gvisor)
    monkeypatch.setattr(procfs, "is_emulated", lambda: True)
    monkeypatch.setattr("pex.process.observation.process_cpu_ns", lambda pid: 10_000_000)


def test_boot_is_known_without_a_boot_id(gvisor_proc):
    assert procfs.boot_id() == procfs.boot_id() != ""


def test_job_is_measured_from_outside(gvisor_proc):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as job:
        observation = Observation.first(job.pid, procfs.read_stat(job.pid), 0)
        for tick in range(2):
            job.stdin.write(bytes(1000))
            job.stdout.read(1000)
            observation.look(tick, counts=tick > 0)
        assert observation.meter.counted(observation.meter.totals)["read_bytes"] == 1000
        assert (observation.ended_tick, observation.threads[job.pid].last_tick) == (None, 1)
        assert "cpu" not in observation.threads[job.pid].totals
        job.stdin.close()
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        observation.look(2, counts=True)
    assert observation.ended_tick == 2


@pytest.mark.slow
def test_counting_under_runsc(pex):
    """The sandbox keeps its files to itself, so the collection comes out through its output."""
    if pex.plainly("env", *RUNSC, "true", timeout=PATIENCE_S).returncode:
        pytest.skip("needs gVisor's runsc")
    program = "import os, time\ndef f(): pass\nif not os.fork():\n    time.sleep(0.3)\n    for _ in range(1000): f()"
    run = shlex.join([PEX, "run", "CALLTREE", "-q", "--wait-all", "-o", "in.pex", "--", sys.executable, "-c", program])
    done = pex.plainly(*RUNSC, "sh", "-c", f"{run} && od -An -v -tx1 in.pex", timeout=2 * PATIENCE_S)
    assert done.returncode == 0, done.stderr
    (pex.cwd / "out.pex").write_bytes(bytes.fromhex(done.stdout))
    pex.may_lose_cpu = True  # Python starts many times more slowly there.
    outcome = pex.outcome("out.pex")
    assert (outcome.calls("f"), outcome.header["complete"]) == (1000, True)
    assert [job["exit_status"] for job in outcome.jobs] == [0, 0]


def test_a_trace_says_that_there_are_no_perf_events(pex, built):
    """gVisor refuses them as Linux does those of a processor that is offline."""
    refuses = built(PROGRAMS / "forbids_tracing.c", "gcc -DREFUSAL=ENODEV")
    program = "from pex.doctor.collecting import tracing\nprint(*tracing(None))"
    done = pex.plainly(refuses, sys.executable, "-c", program)
    assert "Traced a command's calls. There are no fault or switch events" in done.stdout, done.stderr


def test_doctor_waits_for_a_tick_of_cpu_time(gvisor_proc, monkeypatch):
    readings = itertools.count()
    monkeypatch.setattr("pex.process.observation.process_cpu_ns", lambda pid: next(readings) // 20 * 10_000_000)
    assert [found.works for found in collecting.measuring_from_outside(None)] == ["partly"]


def test_doctor_offers_no_cure_that_cannot_work(monkeypatch):
    for module in (surroundings, wording):
        monkeypatch.setattr(module, "is_emulated", lambda: True)
    monkeypatch.setattr(surroundings.Timeline, "begin", lambda: SimpleNamespace(uses_cycles=False))
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=2**63 - 4096))
    assert "PERFMON" not in wording.perf_cure()
    assert "boot" not in next(surroundings.clock(None)).detail
    assert "MB free" not in next(surroundings.data_areas(None)).detail
