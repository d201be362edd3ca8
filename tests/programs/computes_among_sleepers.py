"""One thread computes for 0.3 s, while as many as the argument says sleep."""

import os
import sys
import threading

from work import burn


def idle():
    never.wait()


never = threading.Event()
for number in range(int(sys.argv[1])):
    threading.Thread(target=idle, name=f"idle {number}").start()
burn(0.3)
os._exit(0)  # To wake them all would take CPU time.
