"""Takes the same paths many times, as only known paths go by the hooks' quick route."""

from contextlib import suppress


def steps():
    yield


def raises():
    raise KeyError


def turn():
    for _ in steps():
        pass
    with suppress(KeyError):
        raises()


for _ in range(300):
    turn()
