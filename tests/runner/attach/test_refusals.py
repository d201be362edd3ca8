"""What cannot be attached to: status 2, one message, the job untouched and nothing left behind."""

import resource
import subprocess
import sys

import psutil
import pytest

from pex.process.agent import AGENT
from tests.command import wait_until
from tests.runner.attach.job import PROGRAMS, refusal
from tests.runtimes.native.toolchain import PROGRAMS as NATIVE_PROGRAMS


@pytest.fixture
def refused(pex, start_job):
    areas = pex.keep_areas_in_sight()

    def attempt(*pids, **options):
        message = refusal(pex, "start", "LOOK", "CALLTREE", *(f"--pid={pid}" for pid in pids), **options)
        assert [*pex.library_files(), *areas.iterdir()] == []
        return message

    return attempt


def test_no_such_process(refused, job):
    assert f"There is no process {2**22}." in refused(job.pid, 2**22)
    assert job.is_untouched()


def test_zombie(refused):
    with subprocess.Popen(["true"]) as child:
        wait_until(lambda: psutil.Process(child.pid).status() == psutil.STATUS_ZOMBIE)
        assert f"There is no process {child.pid}." in refused(child.pid)


def test_thread(refused, job):
    assert f"--pid {job.pid}" in refused(job("start_held('t'), threading.enumerate()[1].native_id")[1])


def test_unsupported_python(refused, start_job, old_python):
    job = start_job(old_python)
    assert "CPython 3.11 to 3.15" in refused(job.pid)
    assert job.is_untouched()


def test_static_binary(refused, compile_c):
    program = compile_c("static", "-static", PROGRAMS / "waits.c")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        assert "is a static binary" in refused(child.pid)
    assert child.returncode == 0


def test_child_whose_list_of_libraries_is_locked_for_good(refused, compile_c):
    program = compile_c("forks", "-pthread", NATIVE_PROGRAMS / "forks_during_walk.c")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [child] = psutil.Process(parent.pid).children()
        assert "list of libraries is locked" in refused(child.pid)
        assert parent.communicate(b"open\n")[0] == b"done\n"
    assert parent.returncode == 0


def test_ptrace_is_forbidden(refused, job, forbidden):
    message = refused(job.pid, under=forbidden)
    assert "kernel.yama.ptrace_scope" in message
    assert "SYS_PTRACE" in message or "sudo" in message
    assert job.is_untouched()


def test_job_under_a_debugger(refused, job):
    seize = f"import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, {job.pid}, None, None), flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", seize], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as debugger:
        assert debugger.stdout.readline() == b"0\n"
        assert f"being traced by process {debugger.pid}" in refused(job.pid)
        debugger.communicate(b"\n")
    assert job.is_untouched()


@pytest.mark.parametrize("hidden", ["data areas", "agent"])
def test_mount_namespace_that_hides_what_is_needed(pex, refused, start_job, unshare, hidden):
    job = start_job(under=[*unshare, "--mount"])
    directory = AGENT.parent if hidden == "agent" else pex.env["PEXPLORE_DATA_AREAS"]
    assert job(f"os.system('mount -t tmpfs none {directory}')") == 0
    assert "another mount namespace" in refused(job.pid)
    assert job.is_untouched()


def test_job_in_a_pid_namespace_of_its_own_is_served(pex, start_job, unshare):
    job = start_job(under=[*unshare, "-pf", "--mount-proc", "--kill-child"])
    [inside] = psutil.Process(job.popen.pid).children()
    job.pid = inside.pid
    job.attach()
    job("call_f(3)")
    pex("stop", "LOOK")
    outcome = pex.outcome("LOOK")
    assert (outcome.calls("f"), [row["pid"] for row in outcome.jobs]) == (3, [inside.pid])


def test_job_that_may_start_no_thread(refused, job):
    process = psutil.Process(job.pid)
    process.rlimit(resource.RLIMIT_AS, (process.memory_info().vms + 2**20, resource.RLIM_INFINITY))
    assert "cannot start the thread" in refused(job.pid)
    job.finish()
