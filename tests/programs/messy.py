"""Leaves a thread, open frames, many paths and children that ended variously, prints a line, and waits for its input.

It imports next to nothing, so that its data areas are small.
"""

import _thread
import posix
import sys
import time


def left(depth):
    return (left(depth - 1), right(depth - 1)) if depth else 0


def right(depth):
    return (left(depth - 1), right(depth - 1)) if depth else 0


def work():
    posix.write(posix.open("marks", posix.O_WRONLY | posix.O_CREAT), b".")
    until = time.process_time() + 0.005
    while time.process_time() < until:
        sum(range(10_000))
    time.sleep(0.002)


def in_child(end):
    if (child := posix.fork()) == 0:
        work()
        end()
    posix.waitpid(child, 0)


def main():
    in_child(lambda: posix._exit(3))
    in_child(lambda: posix.kill(posix.getpid(), 9))
    _thread.start_new_thread(lambda: time.sleep(10**6), ())
    work()
    left(int(sys.argv[1]))
    work()
    posix.write(1, b"\n")
    posix.read(0, 1)
    posix._exit(0)


main()
