"""Each kind of Python code, for 40 ms of CPU time. The argument is the library built from calls_back.c."""

import asyncio
import ctypes
import sys
import threading
import time

from work import burn

SLICE = 0.04


def produce():
    for _ in range(4):
        burn(SLICE / 4)
        yield


def consume():
    for _ in produce():
        time.sleep(SLICE / 4)


async def inner():
    await asyncio.sleep(0)
    burn(SLICE)


async def outer():
    await inner()


def comprehend():
    return [burn(SLICE) for _ in "a"], sum(burn(SLICE) or 0 for _ in "a")


class Shape:
    def __init__(self):
        burn(SLICE)


def sort_then_nothing(numbers):
    end = time.thread_time() + 2 * SLICE
    while time.thread_time() < end:
        ordered = sorted(numbers)
        ordered[0] = 0


def fail():
    raise ValueError


def go_on_after_an_exception():
    try:
        fail()
    except ValueError:
        end = time.thread_time() + SLICE
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def make_code_anew():
    for name in ("first", "second"):
        space = {"__name__": "made", "burn": burn}
        exec(f"def {name}(): burn({SLICE})\n{name}()", space)
        space.clear()


def callback():
    burn(2 * SLICE)


def use_extension():
    library = ctypes.CDLL(sys.argv[1])
    library.compute_then_call(ctypes.c_double(2 * SLICE), ctypes.CFUNCTYPE(None)(callback))


def work_in_thread():
    burn(SLICE)


consume()
asyncio.run(outer())
comprehend()
Shape()
sort_then_nothing([number * 7919 % 50021 for number in range(50021)])
go_on_after_an_exception()
make_code_anew()
thread = threading.Thread(target=work_in_thread, name="a name too long for the kernel")
thread.start()
thread.join()
use_extension()
