"""Calls in the many ways that Python has, with and without exceptions."""

import contextlib
import dataclasses
import functools
import os
import re


@dataclasses.dataclass(order=True)
class Point:
    x: int

    @property
    def double(self):
        return self.x * 2

    def __getitem__(self, index):
        return [self.x][index]

    def __getattr__(self, name):
        raise AttributeError(name)

    @classmethod
    def of(cls, x):
        return cls(x)


class Doomed:
    def __init__(self):
        self.fate = "sealed"

    def __del__(self):
        fibonacci(1)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@functools.cache
def cached(n):
    return n and cached(n - 1)


def falls(depth):
    return falls(depth - 1) if depth else 1 / depth


@contextlib.contextmanager
def guarded():
    with contextlib.suppress(ZeroDivisionError):
        yield


def subscripts():
    """The instruction is hot before it first meets each class."""
    for number in range(50):

        class Table:
            def look_up(self, key):
                return key

            __getitem__ = look_up

        for table in [Table()] * 100 + [Point(number)] * 100 + [os.environb] * 100:
            table[b"PATH" if table is os.environb else 0]


def main():
    subscripts()
    for number in range(300):
        point = Point.of(number)
        sorted([point, Point(3), Point(1)], key=lambda point: point.double)
        max(point, Point(7))
        list(point)
        hasattr(point, "missing")
        re.sub("a", lambda match: match[0].upper(), "banana")
        functools.partial(cached, number % 20)()
        Doomed()
        with guarded():
            falls(5)
    fibonacci(15)


if __name__ == "__main__":
    main()
