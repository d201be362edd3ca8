"""Recurses, drains a generator, raises through two frames, sleeps, forks, starts a thread, and is killed."""

import os
import threading
import time


def down(levels):
    if levels:
        down(levels - 1)


def steps():
    yield
    yield


def raises():
    raise KeyError


def passes_it_on():
    raises()


def sleeps():
    time.sleep(0.05)


def in_child():
    pass


def stays(arrived):
    arrived.release()
    time.sleep(60)


def dies():
    os.kill(os.getpid(), 9)


def main():
    down(1)
    list(steps())
    try:
        passes_it_on()
    except KeyError:
        sleeps()
    if not os.fork():
        in_child()
        os._exit(0)
    os.wait()
    arrived = threading.Lock()
    arrived.acquire()
    threading.Thread(target=stays, args=[arrived]).start()
    arrived.acquire()
    dies()


main()
