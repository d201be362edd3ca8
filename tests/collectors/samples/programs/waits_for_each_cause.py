"""Each thread waits in one way. Prints, for each function, its milliseconds asleep and on the run queue."""

import ctypes
import json
import os
import select
import socket
import subprocess
import threading
import time

WAIT = 0.5
libc = ctypes.PyDLL(None)  # Its calls keep the GIL, so reading the clocks adds no wait.
lock, measured = threading.Lock(), {}
with socket.create_server(("127.0.0.1", 0)) as server:
    near = socket.create_connection(server.getsockname())
    far = server.accept()[0]
from_pipe, into_pipe = os.pipe()
child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)


def on_lock():
    with lock:
        pass


def on_recv():
    near.recv(1, socket.MSG_PEEK)


def on_poll():
    poll = select.poll()
    poll.register(from_pipe, select.POLLIN)
    poll.register(near, select.POLLIN)
    poll.poll()


def on_epoll():
    epoll = select.epoll()
    epoll.register(near, select.EPOLLIN)
    epoll.poll(60)


def on_select():
    select.select([from_pipe], [], [])


def on_read():
    os.read(from_pipe, 1)


def on_timeout():
    select.select([], [], [], WAIT)


def on_sleep():
    time.sleep(WAIT)


def on_child():
    child.wait()


def on_gil():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        pass


def clocks():
    file, figures = libc.open(b"/proc/thread-self/schedstat", os.O_RDONLY), ctypes.create_string_buffer(100)
    libc.read(file, figures, len(figures))
    libc.close(file)
    queued = int(figures.value.split()[1]) / 1e6
    return (time.perf_counter() - time.thread_time()) * 1e3 - queued, queued


def measure(function):
    time.sleep(0.05)
    before = clocks()
    function()
    earlier = measured.setdefault(function.__name__, [])
    earlier.append([end - start for start, end in zip(before, clocks(), strict=True)])


def start(*functions):
    threads = [threading.Thread(target=measure, args=(each,), name=each.__name__) for each in functions]
    for thread in threads:
        thread.start()
    return threads


with lock:
    waiting = start(on_lock, on_recv, on_poll, on_epoll, on_select, on_read, on_timeout, on_sleep, on_child)
    time.sleep(WAIT)
far.send(b"x")
os.write(into_pipe, b"xx")
child.stdin.close()
for thread in waiting:
    thread.join()
for thread in start(on_gil, on_gil, on_gil):
    thread.join()
print(json.dumps({name: list(map(sum, zip(*each, strict=True))) for name, each in measured.items()}))
