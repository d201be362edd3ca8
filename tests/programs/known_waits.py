"""Each function waits for one thing. Prints what the kernel says of each: its cause, and its microseconds blocked and
on the run queue. The arguments are the seconds of each wait, and `alone` or `threads`."""

import asyncio
import fcntl
import json
import os
import select
import socket
import sys
import threading
import time

SECONDS, truth = float(sys.argv[1]), {}


def queued():
    return int(os.pread(own.schedule, 100, 0).split()[1])


def clocks():
    while True:
        before, wall, cpu = queued(), time.perf_counter_ns(), time.thread_time_ns()
        if queued() == before:
            return wall - cpu - before, before


def measure(cause, function, *arguments):
    if not hasattr(own, "schedule"):
        own.schedule = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
    before = clocks()
    function(*arguments)
    blocked, waited = ((late - early) / 1000 for early, late in zip(before, clocks(), strict=True))
    truth[function.__name__] = {"cause": cause, "blocked": blocked, "queued": waited}


def later(action=None):
    """Has another process do it, after the time of one wait."""
    if (child := os.fork()) == 0:
        time.sleep(SECONDS)
        if action:
            action()
        os._exit(0)
    return child


def sleeps():
    for _ in range(10):
        time.sleep(SECONDS / 10)


def reads_socket(connection):
    connection.recv(1)


def polls_socket(connection, wake_ups):
    select.select([wake_ups, connection], [], [], 60)


def reads_pipe(descriptor):
    os.read(descriptor, 1)


def polls_pipe(poller):
    poller.poll(60)


def times_out(wake_ups):
    select.select([wake_ups], [], [], SECONDS)


def sleeps_in_loop(loop):
    loop.run_until_complete(asyncio.sleep(SECONDS))


def receives_in_loop(loop, connection):
    loop.run_until_complete(loop.sock_recv(connection, 1))


def syncs(file):
    until = time.monotonic() + SECONDS
    while time.monotonic() < until:
        os.pwrite(file, bytes(1 << 20), 0)
        os.fsync(file)


def reaps(child):
    os.waitpid(child, 0)


def locks_file(file):
    fcntl.flock(file, fcntl.LOCK_EX)


def compute():
    until = time.thread_time() + SECONDS / 2
    while time.thread_time() < until:
        pass


def computes():
    compute()


def competes():
    compute()


def takes_lock(lock):
    lock.acquire()


def alone():
    (pipe, pipes_end), (wake_ups, _) = os.pipe(), os.pipe()
    measure("sleep", sleeps)
    later(lambda: peer.send(b"x"))
    measure("network", reads_socket, connection)
    later(lambda: peer.send(b"x"))
    measure("network", polls_socket, connection, wake_ups)
    connection.recv(1)
    later(lambda: os.write(pipes_end, b"x"))
    measure("pipe", reads_pipe, pipe)
    poller = select.epoll()
    poller.register(pipe, select.EPOLLIN)
    later(lambda: os.write(pipes_end, b"x"))
    os.close(pipes_end)
    measure("pipe", polls_pipe, poller)
    measure("sleep", times_out, wake_ups)
    loop = asyncio.new_event_loop()
    measure("sleep", sleeps_in_loop, loop)
    connection.setblocking(False)
    later(lambda: peer.send(b"x"))
    measure("network", receives_in_loop, loop, connection)
    measure("disk", syncs, os.open("synced", os.O_WRONLY | os.O_CREAT, 0o600))
    measure("child", reaps, later())
    with open(__file__) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        later()
    with open(__file__) as file:
        measure("lock", locks_file, file)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if (rival := os.fork()) == 0:
        compute()
        os._exit(0)
    measure("runqueue", competes)
    os.waitpid(rival, 0)


def threads():
    def run(*measured):
        for thread in (started := [threading.Thread(target=measure, args=each) for each in measured]):
            thread.start()
        return started

    lock = threading.Lock()
    lock.acquire()
    waiting = run(("lock", takes_lock, lock), ("network", reads_socket, connection), ("sleep", sleeps))
    time.sleep(SECONDS)
    lock.release()
    peer.send(b"x")
    for thread in waiting:
        thread.join()
    for thread in run(("gil", computes), ("gil", competes)):
        thread.join()


own = threading.local()
with socket.create_server(("127.0.0.1", 0)) as server:
    connection = socket.create_connection(server.getsockname())
    peer = server.accept()[0]
globals()[sys.argv[2]]()
print(json.dumps(truth))
