"""Direct and mutual recursion that ends in a sleep. Prints how long each took, in microseconds."""

import time


def direct(n):
    direct(n - 1) if n else time.sleep(0.1)


def ping(n):
    pong(n - 1) if n else time.sleep(0.1)


def pong(n):
    ping(n - 1)


for function in (direct, ping):
    began = time.monotonic()
    function(10)
    print((time.monotonic() - began) * 1e6)
