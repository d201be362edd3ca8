"""Starts short threads as fast as it can, until there is a file named "enough". It prints a line at its start, and
ends with status 7."""

import os
import threading


def count_leaves(depth: int) -> int:
    return count_leaves(depth - 1) + count_leaves(depth - 1) if depth else 1


def short_lived() -> None:
    with open("scratch", "wb") as file:
        if file.write(b"%d" % count_leaves(3)) != 1:
            os.abort()


def starter() -> None:
    while not os.path.exists("enough"):
        thread = threading.Thread(target=short_lived)
        thread.start()
        thread.join()


threading.excepthook = lambda _: os.abort()
for _ in range(3):
    threading.Thread(target=starter).start()
os.write(1, b"\n")
starter()
raise SystemExit(7)
