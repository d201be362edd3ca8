"""Stopping the first thread does not turn the process's signals to another thread."""

import os
import signal
import subprocess
import sys
import time

import pytest

from pex.process.attach.freeze import stop_all
from pex.process.attach.inject import let_go, stopped_alone
from pex.process.attach.interrupted_calls import blocked_in
from pex.process.attach.memory import Memory
from pex.process.attach.target import examine
from pex.process.attach.tracer_task import on_thread
from tests.command import PATIENCE_S, wait_until
from tests.runner.attach.job import PROGRAMS

POLLS = """
import ctypes, select, signal, sys, threading
def poll():
    print(threading.get_native_id(), flush=True)
    print(eval(sys.argv[1], globals(), {'c': ctypes.CDLL(None), 'buffer': ctypes.create_string_buffer(12)}))
poller = select.epoll()
poller.register(0, select.EPOLLIN)
signal.signal(signal.SIGUSR1, lambda *_: print("handled", flush=True))
(thread := threading.Thread(target=poll)).start()
thread.join()
"""


def send_signal(job):
    os.kill(job.pid, signal.SIGUSR1)
    time.sleep(0.03)  # For a thread that has not been held to take it.


def stop_first(memory, meanwhile):
    with stopped_alone(memory, examine(memory), memory.pid, holds_busy=True):
        meanwhile()


def stop_every_thread(memory, meanwhile):
    stopped = stop_all(memory, examine(memory))
    meanwhile()
    let_go(stopped, memory.pid)


@pytest.mark.parametrize("call", ["c.epoll_wait(poller.fileno(), buffer, 1, -1)", "c.read(0, buffer, 1)"])
@pytest.mark.parametrize("stopping", [stop_first, stop_every_thread])
def test_signal_during_a_stop_goes_to_the_first_thread(stopping, call):
    with subprocess.Popen([sys.executable, "-c", POLLS, call], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        tid = int(job.stdout.readline())
        wait_until(lambda: blocked_in(job.pid, tid) in (0, 232) and blocked_in(job.pid, job.pid))
        with Memory(job.pid) as memory:
            stopping(memory, lambda: send_signal(job))
        assert sorted(job.communicate(b"x")[0].split()) == [b"1", b"handled"]


@pytest.mark.parametrize("stopping", [stop_first, stop_every_thread])
def test_busy_thread_does_not_take_the_signal(compile_c, stopping):
    program = compile_c("busy_bystander", "-pthread", PROGRAMS / "busy_bystander.c")
    with subprocess.Popen([program], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        with Memory(job.pid) as memory:
            on_thread(lambda: stopping(memory, lambda: send_signal(job)))
        assert job.wait(PATIENCE_S) == 0
