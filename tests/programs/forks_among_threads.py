"""Forks from a thread, again and again, while other threads meet new functions."""

import os
import threading
import warnings

from work import call_f


def churn():
    while not finished.is_set():
        exec("(lambda: None)()")


def forker():
    for _ in range(20):
        if (child := os.fork()) == 0:
            call_f(10)
            os._exit(0)
        os.waitpid(child, 0)
    finished.set()


warnings.simplefilter("ignore", DeprecationWarning)
finished = threading.Event()
for target in (churn, churn, forker):
    threading.Thread(target=target).start()
finished.wait()
