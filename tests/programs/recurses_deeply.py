"""Recurses as deep as its argument says: in the main thread, and in a thread with a small stack."""

import sys
import threading


def down(levels):
    return down(levels - 1) + 1 if levels > 1 else 1


def report():
    print(down(int(sys.argv[1])))


sys.setrecursionlimit(1_000_000)
report()
threading.stack_size(256 * 1024)
thread = threading.Thread(target=report)
thread.start()
thread.join()
