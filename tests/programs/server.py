"""Serves requests in the way that its first argument names, as many as the second says."""

import os
import sys
import threading
import time

from work import call_f


def request():
    call_f(3)


def in_loop():
    request()


def in_thread():
    """A second thread, of another name, tidies up."""
    for thread in (threading.Thread(target=request, name="request"), threading.Thread(name="tidy")):
        thread.start()
        thread.join()


def in_process():
    if (child := os.fork()) == 0:
        request()
        os._exit(0)
    os.waitpid(child, 0)
    time.sleep(0.002)


for _ in range(int(sys.argv[2])):
    globals()[f"in_{sys.argv[1]}"]()
