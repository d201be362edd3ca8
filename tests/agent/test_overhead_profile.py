"""A profile of the job's own thread measures what the native hooks cost a large program."""

import shutil
import subprocess
from glob import glob
from pathlib import Path
from statistics import median

import pytest

from tests.command import PROGRAMS, wait_until


@pytest.fixture(autouse=True)
def perf_events():
    is_filtered = "Seccomp:\t0" not in Path("/proc/self/status").read_text()
    paranoia = Path("/proc/sys/kernel/perf_event_paranoid")
    if is_filtered or not paranoia.exists() or int(paranoia.read_text()) > 2:
        pytest.skip("needs perf events, and no seccomp filter")


@pytest.fixture
def command(pex, built):
    installed = glob("/usr/lib*/**/libsqlite3.so.0") + glob("/usr/lib*/libsqlite3.so.0")
    if not installed:
        pytest.skip("needs SQLite's shared library")
    copies = [shutil.copy(installed[0], pex.cwd / name) for name in ("libhooked.so", "libplain.so")]
    return [built(PROGRAMS / "two_sqlites.c"), *copies]


@pytest.fixture
def definition(pex):
    return pex.define(type="*STATS", dtaorg="*HIER", pgm=["libhooked.so"])


@pytest.mark.slow
def test_a_large_program_reads_as_it_runs_without_hooks(pex, command, definition):
    """Its gaps add up to two or three times the truth. The bound leaves room for a loaded machine."""
    ratios = []
    for _ in range(3):
        outcome = pex.collect(*command, definition=definition)
        plain_us, events = map(int, outcome.process.stdout.split())
        assert (outcome.calls("sqlite3_exec"), events) == (100, 1)
        ratios.append(outcome["sqlite3_exec"]["cum_cpu_us"] / plain_us)
    assert 0.5 < median(ratios) < 1.6, ratios


def test_a_forked_child_has_a_profile_of_its_own(pex, command, definition):
    outcome = pex.collect(*command, "fork", definition=definition)
    assert [line.split()[1] for line in outcome.process.stdout.splitlines()] == ["1", "1"]
    assert outcome.calls("sqlite3_exec") == 150


def test_no_event_is_opened_under_a_seccomp_filter(pex, command, definition, compile_c):
    killing = ["-DACTION=SECCOMP_RET_KILL_PROCESS", "-DALSO_REFUSED=SYS_perf_event_open"]
    outcome = pex.collect(
        compile_c("sandbox", *killing, PROGRAMS / "forbids_tracing.c"), *command, definition=definition
    )
    assert (outcome.calls("sqlite3_exec"), outcome.process.stdout.split()[1]) == (100, "0")


def test_the_event_goes_at_stop(pex):
    if not shutil.which("sqlite3"):
        pytest.skip("needs sqlite3")
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(hex(i)) from n"
    with subprocess.Popen(["sqlite3", ":memory:", endless]) as job:
        try:
            maps = Path(f"/proc/{job.pid}/maps")
            wait_until(lambda: "libsqlite3" in maps.read_text())
            pex("start", "BUSY", "CALLTREE", "--pid", job.pid)
            wait_until(lambda: "perf_event" in maps.read_text())
            pex("stop", "BUSY")
            assert "perf_event" not in maps.read_text() and job.poll() is None
        finally:
            job.kill()
