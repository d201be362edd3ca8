"""A plain loop, and functions that spend their time on tiny calls of several shapes.

call_shapes.py size SECONDS     prints the sizes that give each an equal part of a run of that length
call_shapes.py run SIZES        runs them in turns, and prints the CPU time of each
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

TURNS = 20
TRIAL_SIZE = 50_000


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
    for _ in range(size // 177):  # The calls that one fibonacci(10) takes.
        fibonacci(10)


def remainder(number: int) -> int:
    return number % 251


def callbacks(size: int) -> None:
    """C code makes the calls."""
    max(range(size), key=remainder)


SHAPES = (plain_loop, functions, methods, properties, generators, coroutines, recursion, callbacks)


def cpu_time(shape: Callable[[int], None], size: int) -> float:
    start = time.thread_time()
    shape(size)
    return time.thread_time() - start


def choose_sizes(seconds: float) -> dict[str, int]:
    turn = seconds / len(SHAPES) / TURNS
    trials = {shape.__name__: min(cpu_time(shape, TRIAL_SIZE) for _ in range(5)) for shape in SHAPES}
    return {name: round(TRIAL_SIZE * turn / trial) for name, trial in trials.items()}


def run(sizes: dict[str, int]) -> dict[str, float]:
    times = dict.fromkeys(sizes, 0.0)
    for _ in range(TURNS):
        for shape in SHAPES:
            times[shape.__name__] += cpu_time(shape, sizes[shape.__name__])
    return times


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["size", seconds]:
            print(json.dumps(choose_sizes(float(seconds))))
        case ["run", sizes]:
            print(json.dumps(run(json.loads(sizes))))
        case _:
            sys.exit(__doc__)
