"""Known allocations and garbage collections. What it prints is the same with or without a trace."""

import _tracemalloc as tracemalloc
import os
import sys

print("gc" in sys.modules)

import gc  # noqa: E402

kept = [None] * 4
phases = []


def keeps(slot, size):
    kept[slot] = bytes(size)


def drops():
    bytes(70_000)


def cycles():
    for _ in range(25):
        cycle = []
        cycle.append(cycle)


def collects(generation):
    return gc.collect(generation)


def notes(phase, details):
    phases.append((phase, details["generation"], details["collected"]))


# Its return lies so far into its code that the offset is no cached number.
exec("def allocates_nothing(x):\n" + "    x = not x\n" * 200)


def calls(function):
    function(True)
    function(True)


gc.disable()
keeps(0, 100)
tracemalloc.stop()
drops()
calls(globals()["allocates_nothing"])

tracemalloc.start()
keeps(1, 200_000)
tracemalloc.stop()
keeps(2, 300)
print(*(sys.getsizeof(block) for block in kept[:3]))

print(gc.callbacks)
gc.collect()
cycles()
print(collects(2), collects(0))
gc.callbacks.append(notes)
cycles()
collects(1)
gc.callbacks.clear()
collects(0)
print(phases, flush=True)
os._exit(0)
