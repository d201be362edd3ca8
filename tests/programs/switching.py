"""Two greenlets of gevent's compute and sleep in turn, under a trace function of the program's own if one is wanted.

Prints what the trace function saw, and writes each function's CPU and suspended time by its own clocks to a file.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path

import gevent
import greenlet

cpu, suspended, seen = Counter(), Counter(), Counter()


def turn(name, work):
    began = time.perf_counter()
    gevent.sleep(0.002)
    suspended[name] += (time.perf_counter() - began) * 1e6
    began = time.thread_time()
    sum(range(work))
    cpu[name] += (time.thread_time() - began) * 1e6


def heavy():
    for _ in range(20):
        turn("heavy", 300_000)


def light():
    for _ in range(20):
        turn("light", 1000)


def relay(left):
    if left:
        gevent.spawn(relay, left - 1).join()


def fails(event, arguments):
    raise LookupError


def watch(event, arguments):
    seen[event] += 1


def tries_trace_functions():
    print(greenlet.gettrace(), greenlet.settrace(watch), greenlet.gettrace() is watch)
    greenlet.greenlet(int).switch()
    print(greenlet.settrace(fails) is watch, seen)
    try:
        greenlet.greenlet(int).switch()
    except LookupError:
        print("raised", greenlet.gettrace())
    print(greenlet.settrace(None))


def main():
    gevent.joinall([gevent.spawn(heavy), gevent.spawn(light)])
    relay(100)


if "traced" in sys.argv:
    tries_trace_functions()
main()
Path("truth.json").write_text(json.dumps({"cpu": cpu, "suspended": suspended}))
