"""One thread computes for 0.3 s, while as many as the argument says sleep."""

import sys
import threading

from work import burn


def idle():
    finished.wait()


finished = threading.Event()
for number in range(int(sys.argv[1])):
    threading.Thread(target=idle, name=f"idle {number}").start()
burn(0.3)
finished.set()
