"""The parent calls f 5 times, and two children 10 times each. The argument is the start method."""

import multiprocessing
import sys

from work import call_f


def child():
    call_f(10)


if __name__ == "__main__":
    call_f(5)
    children = [multiprocessing.get_context(sys.argv[1]).Process(target=child) for _ in range(2)]
    for process in children:
        process.start()
    for process in children:
        process.join()
