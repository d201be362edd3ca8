"""As rarely_long.c: tiny functions that now and then take long. No function calls another that is written in Python."""

import os
import random
import select  # noqa: F401
import socket
import sys
import threading
import time
from queue import SimpleQueue
from time import monotonic_ns, thread_time_ns

TURNS = 200_000
LENGTH_NS = int(sys.argv[2]) * 1000
LENGTH = LENGTH_NS / 1e9

SOURCE = """
def {name}(figures):
    if figures:
        cpu, began = thread_time_ns(), monotonic_ns()
        {rarely}
        elapsed, cpu = monotonic_ns() - began, thread_time_ns() - cpu
        figures[:] = figures[0] + 1, figures[1] + cpu, figures[2] + elapsed - cpu
"""
SPIN = "while monotonic_ns() < began + LENGTH_NS: pass"
WAITERS = {
    "sleeps": "time.sleep(LENGTH)",
    "polls": "select.select([], [], [], LENGTH)",
    "locks": "held.acquire(timeout=LENGTH)",
    "reads_pipe": "favours.put(pipe[1]); os.read(pipe[0], 1)",
    "receives": "favours.put(sockets[1].fileno()); sockets[0].recv(1)",
}
WORKERS = {"computes": SPIN, "computes_too": SPIN}
RARE = {**(WAITERS if sys.argv[1] == "wait" else WORKERS), "writes": "os.write(file, b'7 bytes')"}


def do_favours():
    while descriptor := favours.get():
        time.sleep(LENGTH)
        os.write(descriptor, b"x")


def sibling():
    pass


def caller(plans):
    for turn in range(TURNS):
        for function, due, figures in plans:
            function(turn in due and figures)
        sibling()


held, favours, pipe, sockets = threading.Lock(), SimpleQueue(), os.pipe(), socket.socketpair()
file = os.open("written", os.O_WRONLY | os.O_CREAT)
held.acquire()
threading.Thread(target=do_favours, daemon=True).start()
random.seed(1)
period, plans = TURNS // int(sys.argv[3]), []
for name, rarely in RARE.items():
    exec(SOURCE.format(name=name, rarely=rarely))
    plans.append((globals()[name], {start + random.randrange(period) for start in range(0, TURNS, period)}, [0, 0, 0]))
print(os.getpid(), flush=True)
sys.stdin.readline()
began, cpu = monotonic_ns(), thread_time_ns()
caller(plans)
cpu = thread_time_ns() - cpu
print("caller", 1, cpu, monotonic_ns() - began - cpu)
for function, _, figures in plans:
    print(function.__name__, *figures, flush=True)
if sys.argv[4:]:
    os.kill(os.getpid(), 9)
