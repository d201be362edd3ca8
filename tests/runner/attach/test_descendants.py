"""A job that is chosen brings its running descendants with it."""

import subprocess
import sys

import psutil
import pytest

from tests.command import wait_until
from tests.runner.attach.job import PROGRAMS, stop
from tests.users import NOBODY

SERVANT = str(PROGRAMS / "servant.py")


def start_child(*command):
    """An order that starts `child`, which takes orders in its turn."""
    return f"(child := subprocess.Popen({list(map(str, command))}, stdin=-1, stdout=-1, bufsize=0)).pid"


def to_child(order):
    return f"[child.stdin.write({order.encode()!r} + b'\\n'), json.loads(child.stdout.readline()[2:])][1]"


def test_children_and_grandchildren_and_one_that_cannot_be_entered(pex, job, compile_c):
    (pex.cwd / "static.c").write_text("#include <unistd.h>\nint main(void) { char byte; return read(0, &byte, 1); }")
    static = job(start_child(compile_c("static", "-static", pex.cwd / "static.c")).replace("child :=", "static :="))
    job("os.posix_spawnp('true', ['true'], {})")  # It stays a zombie.
    child = job(start_child(sys.executable, SERVANT))
    grandchild = job(to_child(start_child(sys.executable, SERVANT)))
    job(to_child(to_child("0")))

    said = pex("start", "LOOK", "CALLTREE", "--pid", job.pid).stderr
    assert f"Joined pid {job.pid}. Joined 2 running descendants: pid {child}, {grandchild}." in said
    assert f"Process {static} is a static binary" in said
    job(f"call_f(1), {to_child('call_f(10)')}, {to_child(to_child('call_f(100)'))}")
    outcome = stop(pex)
    assert outcome.calls("f") == 111
    assert {row["pid"]: (row["ppid"], row["method"]) for row in outcome.jobs} == {
        job.pid: (None, "hooks"),
        static: (job.pid, "outside"),
        child: (job.pid, "hooks"),
        grandchild: (child, "hooks"),
    }
    [warning] = outcome.warnings.splitlines()
    assert "static binary" in warning and "no --pid" not in warning


def test_worker_of_another_user(pex, public, job):
    child = job(start_child(sys.executable, SERVANT))
    job(to_child(f"become({NOBODY})"))
    pex("start", "LOOK", "CALLTREE", "--pid", job.pid)
    job(to_child("call_f(10)"))
    outcome = stop(pex)
    assert outcome.calls("f") == 10
    assert [row["user"] for row in outcome.jobs if row["pid"] == child] == ["nobody"]


def test_job_that_takes_a_matching_name_brings_its_earlier_child(pex, start_named):
    job = start_named("wrapper.py")
    job(start_child(sys.executable, SERVANT))
    job(to_child("0"))
    pex("start", "LOOK", pex.define(job="payroll"))
    job("ctypes.CDLL(None).prctl(15, b'payroll')")
    wait_until(lambda: job(to_child("is_hooked() and not foreign_threads()")))
    job(to_child("call_f(1000)"))
    assert stop(pex).calls("call_f") == 1


@pytest.mark.usefixtures("start_job")
def test_workers_that_are_forked_during_the_attach(pex, compile_c):
    workers = 20
    program = compile_c("keeps_forking", "-O1", PROGRAMS / "keeps_forking.c", "-ldl", "-pthread")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as master:
        try:
            pex("start", "LOOK", "CALLTREE", "--pid", master.pid)
            assert master.stdout.readline() == b"forked\n"

            def are_all_joined():
                pex("snapshot", "LOOK", "--output", "so-far.pex", "--replace")
                has_loader = any(child.num_threads() > 1 for child in psutil.Process(master.pid).children())
                methods = [row["method"] for row in pex.outcome("so-far.pex").jobs]
                return not has_loader and methods == ["hooks"] * (workers + 1)

            wait_until(are_all_joined)
            assert master.communicate()[0] == b"0 failed\n"
        finally:
            master.kill()
    assert stop(pex).calls("work") == 100 * workers
