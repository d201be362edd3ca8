"""What a Python job gets back when its session stops, and what attaching itself leaves."""

import signal
import subprocess
from contextlib import ExitStack

from pex.abi.libraries import PACKAGE
from pex.process.attach.inject import stop_thread
from pex.process.attach.interrupted_calls import blocked_in
from pex.process.attach.memory import Memory
from pex.process.attach.remote_call import call
from pex.process.attach.target import examine
from pex.process.attach.tracer_task import on_thread
from tests.command import wait_until
from tests.footprint import AGENT_KB, footprint
from tests.runner.attach.job import PROGRAMS, stop


def test_idle_job_after_a_suspension_and_another_session(pex, start_job, python):
    """A suspended session keeps a thread of its own in the job."""
    job = start_job(python)
    was_single_threaded, before = job("is_single_threaded()"), footprint(job.pid)
    for session in ("FIRST", "SECOND"):
        job.attach(session)
        job.await_hooks()
        job("call_f(5)")
        if session == "FIRST":
            pex("suspend", session)
            assert job("call_f(1), foreign_threads()") == [None, 1]
        assert stop(pex, session).calls("f") >= 5
        after = footprint(job.pid)
        assert not after.holds_session_files
        assert after.address_space - before.address_space < AGENT_KB + 2048  # Python takes arenas of 1 MB.
        assert job("is_hooked(), foreign_threads(), is_single_threaded()") == [False, 0, was_single_threaded]
    job.finish()


def test_sleep_goes_on_after_its_thread_has_waited_in_the_agent(compile_c):
    """The kernel keeps the time left of only one interrupted sleep for each thread."""
    program = compile_c("naps", f"-I{PACKAGE}", PROGRAMS / "naps.c", PACKAGE / "agent/core/kernel.c")
    with subprocess.Popen([program], stdout=subprocess.PIPE) as job, ExitStack() as stack:
        stack.callback(job.terminate)
        sleep_ms = int(job.stdout.readline())
        memory = stack.enter_context(Memory(job.pid))

        def is_asleep():
            return blocked_in(job.pid, job.pid) not in (None, -1)

        def borrow():
            tracee = stop_thread(memory, examine(memory), job.pid)
            call(tracee, memory, examine(memory).sigreturn, sleep_ms, 1)
            tracee.detach()

        wait_until(is_asleep)
        on_thread(borrow)
        wait_until(lambda: is_asleep() or job.poll() is not None)
    assert job.returncode == -signal.SIGTERM
