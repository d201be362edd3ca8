"""What is seen of a job from outside: its own I/O, its latest name and its user."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from pex.process.observation import Observation
from pex.process.procfs import read_stat
from tests.command import PROGRAMS
from tests.users import NOBODY

RENAME = "__import__('setproctitle').setproctitle('shop-mail')"


@pytest.fixture
def writer(built):
    return built(PROGRAMS / "writes_and_reaps.c", "gcc -O1 -static")


def test_own_io_has_ended_threads_and_no_reaped_children(writer):
    with subprocess.Popen([writer, "with a thread"]) as job:
        os.waitid(os.P_PID, job.pid, os.WSTOPPED)
        observation = Observation.first(job.pid, read_stat(job.pid), 0)
        observation.look(0, counts=True)
        job.send_signal(signal.SIGCONT)
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        if not os.access(f"/proc/{job.pid}/io", os.R_OK):
            pytest.skip("this kernel shows a zombie's I/O to root alone")
        observation.look(1, counts=True)
    assert (observation.meter.totals["write_bytes"], observation.meter.totals["async_io"]) == (3_000_000, 3)


@pytest.fixture
def lone_writer(built):
    return built(PROGRAMS / "writes_and_reaps.c", "gcc -O1 -static -DALONE")


def test_last_write_of_a_static_command_is_read_from_its_zombie(pex, writer):
    if os.geteuid():
        pytest.skip("needs root, to read a zombie's I/O")
    [job] = [job for job in pex.collect(writer).jobs if job["ppid"] is None]
    assert (job["method"], job["write_bytes"], job["async_io"]) == ("outside", 2_000_000, 2)


def test_last_write_of_a_static_command_where_zombies_are_closed(pex, lone_writer):
    outcome = pex.collect(lone_writer, under=[sys.executable, PROGRAMS / "closed_zombies.py"])
    [job] = outcome.jobs
    assert (job["write_bytes"], job["async_io"]) == (2_000_000, 2)
    assert job["read_bytes"] < 1000  # The kernel has read its headers.


def test_last_write_of_a_static_child_after_many_other_children(pex, lone_writer):
    code = """
import os, sys
for count in range(112):
    if not os.fork():
        os.execv(sys.argv[1], sys.argv[1:]) if count in (105, 111) else os._exit(0)
    os.wait()
"""
    written = [job["write_bytes"] for job in pex.collect(lone_writer).jobs]
    jobs = pex.collect(sys.executable, "-S", "-c", code, lone_writer).jobs
    assert [job["write_bytes"] for job in jobs if job["command"] == str(lone_writer)] == written * 2 != [0, 0]


def test_last_write_of_a_static_child(pex, lone_writer):
    script = 'head -c 5000 /dev/zero > /dev/null; "$0"; "$0"; exit'
    jobs = pex.collect("sh", "-c", script, lone_writer).jobs
    assert [(job["write_bytes"], job["async_io"]) for job in jobs if job["method"] == "outside"] == [(2_000_000, 2)] * 2


@pytest.mark.parametrize("is_root", [True, False], ids=["zombies open", "zombies closed"])
def test_last_write_of_a_static_child_of_a_threaded_parent(pex, built, lone_writer, public, is_root):
    command = [shutil.copy(each, public) for each in (built(PROGRAMS / "reaps_among_threads.c"), lone_writer)]
    user = [] if is_root else ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    jobs = [job for job in pex.collect(*user, *command).jobs if job["command"] == str(command[1])]
    assert [(job["write_bytes"], job["async_io"]) for job in jobs] == [(2_000_000, 2)] * 4


@pytest.mark.parametrize("threads", [[], ["busy"]], ids=["alone", "among busy threads"])
def test_last_write_of_a_static_child_that_the_c_library_reaps(pex, built, lone_writer, public, threads):
    parent, child = (shutil.copy(each, public) for each in (built(PROGRAMS / "reaps_by_shell.c"), lone_writer))
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    jobs = pex.collect(*user, parent, f"exec {child}", *threads).jobs
    written = [(job["write_bytes"], job["async_io"]) for job in jobs if job["command"] == str(child)]
    assert written == [(2_000_000, 2)] * 10


def test_io_of_a_shell_that_becomes_a_static_program(pex, lone_writer, tmp_path):
    script = 'head -c 5000 /dev/zero > /dev/null; echo four > "$1"; exec "$0"'
    [job] = [job for job in pex.collect("sh", "-c", script, lone_writer, tmp_path / "out").jobs if job["ppid"] is None]
    assert (job["write_bytes"], job["async_io"]) == (2_000_005, 3)


def test_reaped_childs_io_is_not_counted_again_in_its_ancestors(pex, start_named):
    job = start_named("parent.py")
    pex("start", "LOOK", "MYSTATS")
    job("os.system('(dd if=/dev/zero of=/dev/null bs=1M count=10 status=none; :); sleep 0.3')")
    pex("stop", "LOOK")
    outcome = pex.outcome("LOOK")
    assert outcome.job("parent.py")["write_bytes"] == len("= 0\n")
    assert sum(row["write_bytes"] or 0 for row in outcome.jobs) <= 10 * 2**20 + len("= 0\n")


@pytest.mark.parametrize("is_killed", [False, True], ids=["running", "killed"])
def test_job_has_its_latest_name_and_user(pex, puppet, is_killed):
    pytest.importorskip("setproctitle")
    puppet.start("SHOP", "MYSTATS", command=puppet.command(sys.executable))
    puppet(RENAME)
    if is_root := os.geteuid() == 0:
        puppet(f"os.setuid({NOBODY})")
    if is_killed:
        pex("snapshot", "SHOP", "--output", "seen.pex")
        puppet.process.kill()
    pex("stop", "SHOP")
    job = pex.outcome("SHOP").job("shop-mail")
    assert job["command"] == "shop-mail"
    assert job["user"] == "nobody" or not is_root
