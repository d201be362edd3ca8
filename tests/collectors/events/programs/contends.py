"""Threads wait for locks that another holds. With an argument, two threads deadlock, and a third waits for a line."""

import multiprocessing
import os
import queue
import sys
import threading
import time
from pathlib import Path

ledger = threading.Lock()
orders, simple = queue.Queue(), queue.SimpleQueue()
shared = multiprocessing.Lock()
left, right = threading.Lock(), threading.RLock()


def blocked(work, *arguments):
    """Returns the thread once it has stayed in one wait for 40 ms, which it would not for the GIL."""
    thread = threading.Thread(target=work, args=arguments, name=work.__name__)
    thread.start()
    status, before = Path(f"/proc/self/task/{thread.native_id}/status"), None
    while (
        before != (before := status.read_text().split("voluntary_ctxt")[1:]) or "(sleeping)" not in status.read_text()
    ):
        time.sleep(0.04)
    return thread


def pay():
    with ledger:
        pass


def audit():
    with ledger:
        return blocked(pay)


class Till:
    def __init__(self):
        self.guard = threading.Condition()
        self.seats = threading.Semaphore()

    def count(self):
        with self.guard:
            pass

    def inner_turn(self):
        with self.guard:
            return blocked(self.count)

    def outer_turn(self):
        with self.guard:
            return self.inner_turn()


def sit(till):
    with till.seats:
        pass


def occupy(till):
    with till.seats:
        return blocked(sit, till)


def read_shared():
    with shared:
        pass


def write_shared():
    with shared:
        return blocked(read_shared)


def hand_over(lock):
    lock.acquire()
    thread = blocked(take, lock)
    lock.release()
    return thread


def take(lock):
    with lock:  # waits here
        pass


def idle(inbox):
    inbox.get()


def compute(until):
    while not until:
        pass


def wake_often(until):
    for _ in range(40):
        time.sleep(0.001)
    until.append(True)


def contend():
    idlers, until = [blocked(idle, orders), blocked(idle, simple)], []
    audit().join()
    Till().outer_turn().join()
    occupy(Till()).join()
    write_shared().join()
    hand_over(threading.Lock()).join()
    threading.Thread(target=wake_often, args=[until]).start()
    compute(until)
    orders.put(None), simple.put(None)
    for idler in idlers:
        idler.join()


def one_way(go):
    with left:
        go.wait()
        with right:  # waits here
            pass


def other_way():
    right.acquire()
    take(left)


def deadlock():
    with ledger:
        blocked(pay)
        first = blocked(one_way, go := threading.Event())
        blocked(other_way)
        go.set()
        while sys._current_frames()[first.ident].f_code is not one_way.__code__:
            time.sleep(0.01)
        blocked(idle, orders)
        os.write(1, b"stuck\n")
        os.read(0, 1)
    while any(each.name == "pay" for each in threading.enumerate()):
        time.sleep(0.01)
    os.write(1, b"paid\n")
    os.read(0, 1)


deadlock() if sys.argv[1:] else contend()
