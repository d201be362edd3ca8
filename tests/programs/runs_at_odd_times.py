"""Has code run by signals, by the garbage collector, at exit, and while the interpreter is taken down."""

import atexit
import gc
import os
import signal


class Cycle:
    def __init__(self):
        self.me = self

    def __del__(self):
        pass


class Last:
    def __del__(self, write=os.write):
        write(1, b"last\n")


def handler(*_):
    global handled
    handled += 1


def spin():
    Cycle()


def at_exit():
    print("at exit", flush=True)


handled = spins = 0
last = Last()
atexit.register(at_exit)
signal.signal(signal.SIGALRM, handler)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
while handled < 100:
    spin()
    spins += 1
signal.setitimer(signal.ITIMER_REAL, 0)
gc.collect()
print(handled, spins)
