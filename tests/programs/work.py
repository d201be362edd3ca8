"""What the other programs spend their time on."""

import time


def burn(seconds):
    """By the thread's CPU clock, so that it takes the same CPU time on a loaded machine."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def f():
    pass


def call_f(times):
    for _ in range(times):
        f()
