"""Prints a line after each call of one_round, and ends with status 7. It has a thread, a child, a file and a heap."""

import _thread
import os
import time


def descend(path: int, depth: int) -> int:
    return descend(path * 2, depth - 1) ^ descend(path * 2 + 1, depth - 1) >> 1 if depth else path * 2654435761


def aside(done: _thread.LockType) -> None:
    descend(1, 8)
    done.release()


def one_round(number: int) -> int:
    if number % 10 == 3:
        done = _thread.allocate_lock()
        done.acquire()
        _thread.start_new_thread(aside, (done,))
        done.acquire()
    if number % 10 == 6:
        if os.fork() == 0:
            descend(1, 8)
            os._exit(0)
        os.wait()
    with open("scratch", "wb") as file:
        total = descend(number, 7) + sum(range(20000))
        file.write(b"%d" % total)
    time.sleep(0.0005)
    return total


for number in range(40):
    os.write(1, b"%d\n" % one_round(number))
raise SystemExit(7)
