"""Two children each burn 0.1 s. The argument is the start method."""

import multiprocessing
import sys

from work import burn


def child():
    burn(0.1)


if __name__ == "__main__":
    children = [multiprocessing.get_context(sys.argv[1]).Process(target=child) for _ in range(2)]
    for process in children:
        process.start()
    for process in children:
        process.join()
