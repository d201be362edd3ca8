"""Waits on each of Python's locks until it times out, and is killed while a thread waits for ever."""

import os
import queue
import signal
import threading
import time
from pathlib import Path

PATIENCE = 0.02
lock, reentrant = threading.Lock(), threading.RLock()


def uncontended():
    for _ in range(100):
        with lock, reentrant:
            time.sleep(0)


def on_lock():
    return lock.acquire(timeout=PATIENCE)


def on_reentrant():
    return reentrant.acquire(timeout=PATIENCE)


def on_condition():
    with (condition := threading.Condition()):
        return condition.wait(PATIENCE)


def on_event():
    return threading.Event().wait(PATIENCE)


def on_queue():
    try:
        return queue.Queue().get(timeout=PATIENCE)
    except queue.Empty:
        return False


def for_ever():
    reentrant.acquire()
    lock.acquire()


def is_asleep(thread):
    return ") S " in Path(f"/proc/self/task/{thread.native_id}/stat").read_text()


uncontended()
print(on_condition(), on_event(), on_queue())
lock.acquire()
print(on_lock())
stuck = threading.Thread(target=for_ever, daemon=True)
stuck.start()
while reentrant.acquire(blocking=False):
    reentrant.release()
    time.sleep(0.001)
print(on_reentrant(), flush=True)
while not is_asleep(stuck):
    time.sleep(0.001)
os.kill(os.getpid(), signal.SIGKILL)
