"""For each kind of object that has a free list, `innocent` makes and drops some, and `guilty` keeps as many."""

import asyncio
import contextvars
import gc
import sys
import warnings

COUNT = 40
warnings.simplefilter("ignore")  # Nothing awaits the steps of the asynchronous generator.


async def produce():
    yield


def grown(number):
    """Its first keys are freed as it grows."""
    table = {"a": number}
    table.update(b=1, c=2, d=3, e=4, f=5)
    return table


class Thing:
    def method(self):
        pass


producer, thing, shared = produce(), Thing(), [0]
producer.asend(0)  # The first warning makes their registry.
future = asyncio.Future(loop=asyncio.new_event_loop())
future.get_loop().close()
MAKERS = {
    "float": lambda number: number + 0.5,
    "int": lambda number: number + 100_000,
    "complex": lambda number: number * 1j,
    "tuple": lambda number: (number, number),
    "long_tuple": lambda number: (number,) * 19,
    "list": lambda number: [],
    "dict": lambda number: {},
    "keys": lambda number: {"a": number},
    "grown": grown,
    "slice": lambda number: slice(number),
    "range": lambda number: range(number),
    "context": lambda number: contextvars.Context(),
    "asend": lambda number: producer.asend(number),
    "future_iterator": lambda number: iter(future),
    "list_iterator": lambda number: iter(shared),
    "tuple_iterator": lambda number: iter(()),
    "range_iterator": lambda number: iter(range(number)),
    "method": lambda number: thing.method,
    "builtin": lambda number: shared.append,
}
kept = {kind: [None] * COUNT for kind in MAKERS}


def innocent(make):
    for number in range(COUNT):
        make(number)


def guilty(make, slots):
    for number in range(COUNT):
        innocent(make)
        slots[number] = make(number)
        if number % 16 == 0:
            gc.collect()  # It reopens some lists.


for kind, make in MAKERS.items():
    guilty.__code__ = guilty.__code__.replace(co_qualname=kind)
    guilty(make, kept[kind])

nested = [], {}
for _ in range(100_000):
    nested = [nested[0]], {0: nested[1]}
del nested  # The trashcan keeps this from overflowing the stack.

print(*MAKERS, flush=True)
if sys.argv[1:] == ["_exit"]:
    __import__("os")._exit(0)
