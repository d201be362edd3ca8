"""Generators that are drained, delegated to, thrown into, closed, moved between threads, and never started."""

import threading
import time

from work import burn, f


def numbers():
    for number in range(100):  # noqa: UP028
        yield number


def consumer():
    for _ in numbers():
        time.sleep(0.004)


def inner():
    for _ in range(5):
        burn(0.01)
        yield


def outer():
    yield from inner()


def catches():
    while True:
        try:
            yield
        except ValueError:
            f()


def never_started():
    yield


def travels():
    yield
    yield


def afterwards():
    pass


consumer()
list(outer())
catcher = catches()
next(catcher)
for _ in range(3):
    catcher.throw(ValueError)
catcher.close()
never_started().close()
traveller = travels()
next(traveller)
thread = threading.Thread(target=list, args=[traveller])
thread.start()
thread.join()
afterwards()
