"""Stopping the first thread does not turn the process's signals to a thread in epoll_wait, which they would fail."""

import os
import signal
import subprocess
import sys

import pytest

from pex.collector.accounting import status_field
from pex.collector.attach.freeze import let_go, stop_all
from pex.collector.attach.inject import pollers_held, stop_thread
from pex.collector.attach.memory import Memory
from pex.collector.attach.system_calls import EPOLL_WAITS, blocked_in
from pex.collector.attach.target import examine
from tests.command import wait_until

POLLS = """
import ctypes, select, signal, sys, threading
def poll():
    print(threading.get_native_id(), flush=True)
    print(ctypes.CDLL(None).epoll_wait(poller.fileno(), ctypes.create_string_buffer(12), 1, -1))
poller = select.epoll()
poller.register(0, select.EPOLLIN)
signal.signal(signal.SIGUSR1, lambda *_: print("handled", flush=True))
(thread := threading.Thread(target=poll)).start()
thread.join()
"""


def stop_first(memory, meanwhile):
    with pollers_held(memory, examine(memory), memory.pid):
        first = stop_thread(memory, memory.pid)
        meanwhile()
        first.detach()
        wait_until(lambda: not int(status_field(memory.pid, "ShdPnd")[0], 16))


def stop_every_thread(memory, meanwhile):
    first, *others = stop_all(memory, examine(memory))
    meanwhile()
    let_go([first])
    wait_until(lambda: not int(status_field(memory.pid, "ShdPnd")[0], 16))
    let_go(others)


@pytest.mark.parametrize("stopping", [stop_first, stop_every_thread])
def test_signal_during_a_stop_goes_to_the_first_thread(stopping):
    with subprocess.Popen([sys.executable, "-c", POLLS], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        tid = int(job.stdout.readline())
        wait_until(lambda: blocked_in(job.pid, tid) in EPOLL_WAITS and blocked_in(job.pid, job.pid))
        with Memory(job.pid) as memory:
            stopping(memory, lambda: os.kill(job.pid, signal.SIGUSR1))
        assert sorted(job.communicate(b"x")[0].split()) == [b"1", b"handled"]
