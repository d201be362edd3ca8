"""The same small piece of work, done 6, 3 and 1 times over: python sampled_split.py WAY SECONDS [LIBRARY]."""

import ctypes
import sys
import time


def tiny(number):
    return number * 3 % 7 * 3 % 7


def sixty(n):
    return tiny(n), tiny(n), tiny(n), tiny(n), tiny(n), tiny(n)


def thirty(n):
    return tiny(n), tiny(n), tiny(n)


def ten(n):
    return (tiny(n),)


def calls():
    for _ in range(5000):
        sixty(1)
        thirty(1)
        ten(1)


def lines(n=1):
    for _ in range(5000):
        n = n * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7  # 60
        n = n * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7  # 30
        n = n * 3 % 7 * 3 % 7  # 10


def produce(count):
    for number in range(count):
        yield number * 3 % 7 * 3 % 7 * 3 % 7 * 3 % 7


def generators():
    for _ in range(500):
        sum(produce(24))  # 60
        sum(produce(12))  # 30
        sum(produce(4))  # 10


def extensions():
    for _ in range(50):
        library.count_to(60000)
        library.count_down(30000)
        library.count_to(10000)


way, end = globals()[sys.argv[1]], time.thread_time() + float(sys.argv[2])
library = ctypes.CDLL(sys.argv[3]) if sys.argv[3:] else None
while time.thread_time() < end:
    way()
