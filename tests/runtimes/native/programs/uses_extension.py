"""Calls an extension module, which calls back. Every other callback raises."""

import contextlib

import extension


def callback():
    if next(turns) % 2:
        raise ValueError


def caller():
    with contextlib.suppress(ValueError):
        extension.apply(callback)


def later():
    print("later")


turns = iter(range(10))
for _ in range(10):
    caller()
later()
