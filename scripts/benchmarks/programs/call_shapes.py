"""A plain loop, and functions that spend their time on calls of several shapes, for the lockstep."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FunctionType

from steps import serve  # type: ignore[import-not-found]  # It lies beside this script.


def plain_loop(size: int) -> None:
    total = 0
    for number in range(size):
        total = (total + number) % 251


def add(total: int, number: int) -> int:
    return (total + number) % 251


def functions(size: int) -> None:
    total = 0
    for number in range(size):
        total = add(total, number)


class Account:
    def __init__(self) -> None:
        self.total = 0

    def deposit(self, number: int) -> None:
        self.total = (self.total + number) % 251

    @property
    def balance(self) -> int:
        return self.total


def methods(size: int) -> None:
    account = Account()
    for number in range(size):
        account.deposit(number)


def properties(size: int) -> None:
    account, total = Account(), 0
    for number in range(size):
        total = (total + account.balance + number) % 251


def remainders(size: int) -> Iterator[int]:
    for number in range(size):
        yield number % 251


def generators(size: int) -> None:
    total = 0
    for number in remainders(size):
        total = (total + number) % 251


async def add_later(total: int, number: int) -> int:
    return (total + number) % 251


async def add_all(size: int) -> None:
    total = 0
    for number in range(size):
        total = await add_later(total, number)


def coroutines(size: int) -> None:
    with suppress(StopIteration):
        add_all(size).send(None)


def fibonacci(number: int) -> int:
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def recursion(size: int) -> None:
    for _ in range(size // 177 + 1):  # The calls that one fibonacci(10) takes.
        fibonacci(10)


def remainder(number: int) -> int:
    return number % 251


def callbacks(size: int) -> None:
    """C code makes the calls."""
    max(range(size), key=remainder)


def missing(number: int) -> int:
    raise KeyError(number)


def exceptions(size: int) -> None:
    for number in range(size):
        try:  # noqa: SIM105 (suppress would add calls)
            missing(number)
        except KeyError:
            pass


def expressions(size: int) -> None:
    """C code resumes the generator."""
    sum(number % 251 for number in range(size))


def delegate(depth: int, size: int) -> Iterator[int]:
    yield from delegate(depth - 1, size) if depth else range(size)


def delegation(size: int) -> None:
    for _ in delegate(20, size):
        pass


def steady(total: int) -> int:
    for number in range(16):
        total = (total + number) % 251
    return total


def named_copy(shape: str) -> Callable[[int], int]:
    """Each caller has a `steady` of its own, so that a flat report tells them apart."""
    name = f"{shape}_steady"
    return FunctionType(steady.__code__.replace(co_name=name, co_qualname=name), globals())


beside_long_steady, sometimes_long_steady, sleeping_steady = map(
    named_copy, ("beside_long", "sometimes_long", "sleeping")
)


def steady_alone(size: int) -> None:
    total = 0
    for _ in range(size):
        total = steady(total)


def beside_long(size: int) -> None:
    total = 0
    for _ in range(size):
        total = add(add(add(add(add(add(add(add(total, 1), 2), 3), 4), 5), 6), 7), 8)
        total = beside_long_steady(total)


def seldom_computes(total: int, number: int) -> int:
    if not number % 200:
        for each in range(3000):
            total = (total + each) % 251
    return total


def sometimes_long(size: int) -> None:
    total = 0
    for number in range(size):
        total = sometimes_long_steady(seldom_computes(total, number))


def seldom_sleeps(total: int, number: int) -> int:
    if not number % 1000:
        time.sleep(0.0005)
    return total


def sleeping(size: int) -> None:
    total = 0
    for number in range(size):
        total = sleeping_steady(seldom_sleeps(total, number))


if __name__ == "__main__":
    serve(globals())
