"""Burns 0.1 s at the end of a recursion 200,000 deep: in the main thread, and in another."""

import sys
import threading

from work import burn


def down(levels):
    return down(levels - 1) + 1 if levels else burn(0.1) or 0


def report():
    print(down(200_000))


sys.setrecursionlimit(1_000_000)
report()
thread = threading.Thread(target=report)
thread.start()
thread.join()
