"""Calls of known lengths. It prints how long each took by its own clock, in microseconds, as JSON."""

import json
import os
import random
import sys
from time import monotonic_ns, sleep

took = {"steady": [], "stalls": [], "spins": [], "many_tiny": []}


def tiny():
    pass


def steady(seconds):
    sleep(seconds)


def stalls(turn):
    if turn % 100 == 99:
        sleep(0.1)


def spins(turn):
    end = turn == 777 and monotonic_ns() + 60_000_000
    while end and monotonic_ns() < end:
        pass


def many_tiny():
    for _ in range(20_000):
        tiny()


def values():
    yield 1
    sleep(0.002)


def timed(function, *arguments):
    began = monotonic_ns()
    function(*arguments)
    took[function.__name__].append((monotonic_ns() - began) / 1000)


def main():
    for _ in range(100):
        timed(many_tiny)
        timed(steady, random.uniform(0.0005, 0.003))
    for turn in range(1000):
        timed(spins, turn)
    for turn in range(300):
        timed(stalls, turn)
    list(values())
    print(json.dumps(took), flush=True)
    if "fork" in sys.argv and os.fork():
        os.wait()
    steady(0.0005)
    if "kill" in sys.argv:
        os.kill(os.getpid(), 9)


main()
