"""Attaching does no harm, whatever the job is doing at that moment."""

import os
import signal
import socket
import sys

import psutil
import pytest

from pex.process.attach.inject import see_transfer_through, stop_thread
from pex.process.attach.memory import Memory
from pex.process.attach.target import examine
from pex.process.attach.tracer_task import in_child
from tests.command import wait_until
from tests.runner.attach.job import PROGRAMS, stop


@pytest.fixture
def peer(pex, job, load_c, monkeypatch):
    """A socket whose other end the job has as `peer`, with programs/blocking.c loaded."""
    load_c(job, "blocking")
    monkeypatch.chdir(pex.cwd)  # A socket's path has to be short.
    job("(listener := __import__('socket').create_server('socket', family=1)).fileno()")
    with socket.socket(socket.AF_UNIX) as ours:
        ours.connect("socket")
        job("(peer := listener.accept()[0].detach())")
        yield ours


def assert_still_counts(pex, job):
    job("call_f(3)")
    assert stop(pex).calls("f") == 3


CALLS = "read recv_with_timeout poll pselect epoll_wait nanosleep sleep timed_poll timed_epoll_wait"


@pytest.mark.slow
@pytest.mark.parametrize("call", CALLS.split())
def test_blocked_call_completes(pex, job, peer, call):
    job.block_in(f"c.in_{call}(peer)")
    job.attach()
    peer.send(b"x")
    assert job.answer() == 1


def test_blocked_accept_completes(job, peer):
    job.block_in("c.in_accept(listener.fileno())")
    job.attach()
    with socket.socket(socket.AF_UNIX) as caller:
        caller.connect("socket")
        assert job.answer() == 1


def test_half_done_receive_completes(job, peer):
    peer.send(b"a")
    job.block_in("c.in_recv_of_all(peer)")
    job.attach()
    peer.send(b"x")
    assert job.answer() == 1


def test_receive_that_begins_just_as_its_thread_is_stopped_completes(job, peer):
    def stop_regardless():
        with Memory(job.pid) as memory:
            see_transfer_through(tracee := stop_thread(memory, target := examine(memory), job.pid), memory, target)
            tracee.detach()

    peer.send(b"a")
    job.block_in("c.in_recvmsg_of_all(peer)")
    in_child(stop_regardless)
    peer.send(b"x")
    assert job.answer() == 1


@pytest.mark.slow
def test_job_is_joined_once_it_has_left_a_call_that_a_stop_would_cut_short(pex, job, peer):
    peer.send(b"a")
    job.block_in("c.in_recvmsg_of_all(peer)")
    assert "keeps trying" in pex("start", "LOOK", "CALLTREE", "--pid", job.pid).stderr
    peer.send(b"x")
    assert job.answer() == 1
    job.await_hooks()
    job("wanted(3)")
    assert stop(pex).calls("wanted") == 1


def assert_whole_transfer(job, stream):
    stream.peek(1)
    wait_until(lambda: psutil.Process(job.pid).status() == psutil.STATUS_SLEEPING)
    job.attach()
    job.send("os.close(peer)")
    is_intact = stream.read() == (bytes(range(251)) * 20_000)[: 4 << 20]
    assert (job.answer(), job.answer(), is_intact) == (1, None, True)


@pytest.mark.parametrize("call", ["write", "writev"])
def test_large_write_to_a_pipe_is_not_cut_short(pex, job, load_c, call):
    load_c(job, "blocking")
    os.mkfifo(pex.cwd / "pipe")
    job.begin(f"c.in_{call}(peer := os.open('pipe', os.O_WRONLY))")
    with open(pex.cwd / "pipe", "rb") as pipe:
        assert_whole_transfer(job, pipe)


@pytest.mark.parametrize("call", ["send", "sendmsg", "sendfile"])
def test_large_write_to_a_socket_is_not_cut_short(job, peer, call):
    job.begin(f"c.in_{call}(peer)")
    with peer.makefile("rb") as stream:
        assert_whole_transfer(job, stream)


def test_wait_for_a_lock_goes_on(pex, start_job, python):
    job = start_job(python)
    job("(lock := threading.Lock()).acquire(), signal.signal(signal.SIGUSR1, lambda *_: lock.release()).name")
    job.block_in("lock.acquire(timeout=1000)")
    job.attach()
    os.kill(job.pid, signal.SIGUSR1)
    assert job.answer() is True
    assert_still_counts(pex, job)


@pytest.mark.slow
@pytest.mark.parametrize("work", ["malloc", "dlopen", "vectors"])
def test_busy_job_is_not_disturbed(pex, job, compile_c, load_c, work):
    compile_c("work/libsibling.so", "-shared", "-fPIC", PROGRAMS / "sibling.c")
    load_c(job, "hammering", "-march=native", "-lm", "-ldl")
    job.begin(f"c.hammer_{work}()")
    cycles = pex.plainly(sys.executable, PROGRAMS / "cycles.py", job.pid, 10)
    assert cycles.stdout == "10\n", cycles.stderr
    os.kill(job.pid, signal.SIGUSR1)
    assert job.answer() == 1
    job.finish()


def test_long_call_that_holds_the_gil_is_waited_for(pex, job, load_c):
    load_c(job, "hammering", "-lm", "-ldl")
    job.begin("c_with_gil.hammer_vectors()")
    assert "keeps trying" in pex("start", "LOOK", "CALLTREE", "--pid", job.pid).stderr
    os.kill(job.pid, signal.SIGUSR1)
    assert job.answer() == 1
    job.await_hooks()
    job("wanted(1)")
    outcome = stop(pex)
    assert (outcome.calls("wanted"), outcome.warnings) == (1, "")


def test_session_stops_while_the_agent_waits_for_the_gil(pex, job, peer):
    job.block_in("c_with_gil.in_read(peer)")
    pex("start", "EARLY", "CALLTREE", "--pid", job.pid)
    assert "holds the GIL" in stop(pex, "EARLY").warnings
    peer.send(b"x")
    assert job.answer() == 1
    wait_until(lambda: job("foreign_threads()") == 0)
    assert not job("is_hooked()")
    job.attach()
    assert_still_counts(pex, job)


def test_fork_that_waits_for_a_lock_of_the_job(pex, job, load_c):
    load_c(job, "fork_handler")
    job.attach()
    assert job("[c.hold_up_a_fork(), wanted(3), c.let_it_fork()][2]") == 7
    assert stop(pex).calls("f") == 3
    job.finish()


def test_stopped_job_stays_stopped_and_is_joined_when_it_goes_on(pex, job):
    process = psutil.Process(job.pid)
    process.suspend()
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
    assert "is stopped" in pex("start", "LOOK", "CALLTREE", "--pid", job.pid).stderr
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
    process.resume()
    job.await_hooks()


def kill_injectors(pex, job):
    injectors = pex.plainly(sys.executable, PROGRAMS / "dying_injector.py", job.pid)
    assert int(injectors.stdout or 0) > 20, injectors.stderr


@pytest.mark.slow
def test_killed_injector_leaves_a_computation_intact(pex, job, load_c):
    load_c(job, "hammering", "-march=native", "-lm", "-ldl")
    job.begin("c.hammer_vectors()")
    kill_injectors(pex, job)
    os.kill(job.pid, signal.SIGUSR1)
    assert job.answer() == 1
    job.attach()
    assert_still_counts(pex, job)


@pytest.mark.slow
@pytest.mark.parametrize("call", ["read", "pselect", "poll", "epoll_wait"])
def test_killed_injector_leaves_a_blocked_call_intact(pex, job, peer, call):
    """The last two get EINTR from a death at the very start, or in a wait that had been stopped before."""
    job.block_in(f"c.in_{call}(peer)")
    if call in ("read", "pselect"):
        kill_injectors(pex, job)
    else:
        assert pex.plainly(sys.executable, PROGRAMS / "dying_injector.py", job.pid, 18).stdout == "1\n"
    peer.send(b"x")
    assert job.answer() == 1
    job("listener.close()")
    job.finish()
