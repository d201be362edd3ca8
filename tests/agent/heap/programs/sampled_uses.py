"""Functions that hold known amounts of Python's heap. It prints them, as `{function: [blocks, bytes]}`."""

import json
import sys
from itertools import repeat

COUNT = 20_000
held = [None] * 4 * COUNT
places = iter(list(range(len(held))))


def small(size=100):
    return b"x" * size


def zeroed(size=300):
    return bytes(size)


def large(size=2000):
    return b"x" * size


def dropped(size=100):
    for _ in repeat(None, 10 * COUNT):
        b"x" * size


def resized(text="x" * 50, tail="y" * 150):
    text += "z"
    text += tail
    return text


truth = {"dropped": [0, 0]}
dropped()
for make in small, zeroed, large, resized:
    for _ in repeat(None, COUNT):
        held[next(places)] = last = make()
    truth[make.__name__] = [COUNT, COUNT * sys.getsizeof(last)]
print(json.dumps(truth))
