"""Keeps a block from each kind of frame, and prints the bytes that each stack kept, as the interpreter tells it."""

import asyncio
import ctypes
import json
import os
import sys
import threading

kept = [None] * 1000
told = []
libc = ctypes.CDLL(None)  # Its calls let go of the GIL.
libc.malloc.restype = None


def allocate(slot, size):
    kept[slot] = bytes(size)


def allocate_without_gil(slot, size):
    libc.malloc(size + sys.getsizeof(b""))


def keep(how=allocate):
    size, frame, stack = 1000 + len(told), sys._getframe(), []
    line = frame.f_lineno + 4
    while frame := frame.f_back:
        stack.insert(0, (frame.f_code.co_qualname, frame.f_lineno))
    told.append([[*stack, ("keep", line), (how.__name__, how.__code__.co_firstlineno + 1)], sys.getsizeof(b"") + size])
    how(len(told), size)


def twice():
    keep()
    keep()


def recurse(depth):
    if depth % 100 == 0:
        keep()
    if depth:
        cell = lambda: depth  # noqa: E731, F841
        recurse(depth - 1)
    if depth % 150 == 0:
        keep()


def generate():
    keep()
    try:
        yield
        keep()
        yield
    except KeyError:
        keep()
        yield


def delegate():
    yield from generate()


def resume(generator):
    next(generator)


async def step():
    keep()
    await asyncio.sleep(0)
    keep()


async def task():
    await step()
    await step()


async def tasks():
    await asyncio.gather(task(), task())
    keep()


class Body:
    keep()

    def __init__(self):
        keep()

    def __del__(self):
        keep()


def unwind():
    try:
        keep()
        raise KeyError
    finally:
        keep()


def catch():
    try:
        unwind()
    except KeyError:
        keep()


def main():
    twice()
    twice()
    recurse(600)
    generator = delegate()
    resume(generator)
    next(generator)
    generator.throw(KeyError)
    asyncio.run(tasks())
    for _ in range(20):
        Body()
    catch()
    sorted([1, 2], key=lambda _: keep() or 0)
    json.loads("[{}]", object_hook=lambda _: keep())
    for lines in range(30):  # Each takes the address of the last.
        exec("\n" * lines + "keep()")
    with open("imported.py", "w") as module:
        module.write("import __main__\n\n__main__.keep()\n")
    sys.path.insert(0, "")
    __import__("imported")
    keep(allocate_without_gil)
    thread = threading.Thread(target=lambda: (twice(), keep(allocate_without_gil)))
    thread.start()
    thread.join()
    if sys.argv[1:] == ["greenlets"]:
        switch_greenlets()


def switch_greenlets():
    from greenlet import getcurrent, greenlet

    def pause():
        keep()
        getcurrent().parent.switch()
        keep()

    def first():
        pause()
        pause()

    def second():
        pause()
        twice()
        pause()

    for each in [greenlet(first), greenlet(second)] * 3:
        each.switch()
        keep()


main()
print(json.dumps(told), flush=True)
os._exit(0)
