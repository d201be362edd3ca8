"""Forks, and each half times the work that it is asked for on a socket of its own: the two arguments.

Twins share their memory's layout, which alone can make two runs of one program differ by a few percent.
"""

import os
import socket
import sys
import threading
import time


def add(total: int, number: int) -> int:
    return total + number


def calls() -> None:
    total = 0
    for number in range(4000):
        total = add(total, number)


def file_io() -> None:
    with open(__file__, "rb", buffering=0) as file:
        for offset in range(400):
            os.pread(file.fileno(), 100, offset % 100)


def start_thread() -> None:
    threading.Thread(target=threading.Event().wait, daemon=True).start()


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    own, other = map(int, sys.argv[1:] if os.fork() else sys.argv[:0:-1])
    os.close(other)
    with socket.socket(fileno=own) as connection:
        for name in connection.makefile():
            work = {"calls": calls, "file_io": file_io, "start_thread": start_thread}[name.strip()]
            began = time.perf_counter()
            work()
            connection.sendall(f"{time.perf_counter() - began}\n".encode())


if __name__ == "__main__":
    main()
