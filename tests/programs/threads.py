"""Four threads call leaf together, eight sleep together, one has no Thread object, and one never ends."""

import _thread
import sys
import threading
import time


def leaf():
    pass


def count():
    for _ in range(10_000):
        leaf()


def nap():
    time.sleep(0.1)


def bare(done):
    done.release()


def forever(started):
    started.release()
    time.sleep(1000)


def together(target, name, number):
    threads = [threading.Thread(target=target, name=f"{name}-{index}") for index in range(number)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


signal = threading.Semaphore(0)
threading.Thread(target=forever, args=[signal], name="daemon", daemon=True).start()
signal.acquire()
_thread.start_new_thread(bare, (signal,))
signal.acquire()
sys.setswitchinterval(1e-4)
together(count, "counter", 4)
together(nap, "napper", 8)
