"""A program's side of the lockstep. benchmarks/lockstep.py describes the exchange."""

import os
import sys
import time
from collections.abc import Callable, Mapping


def time_step(work: Callable[[int], object], repeats: int) -> str:
    cpu, elapsed = time.thread_time(), time.perf_counter()
    work(repeats)
    return f"done {time.perf_counter() - elapsed} {time.thread_time() - cpu}"


def serve(works: Mapping[str, Callable[[int], object]]) -> None:
    print(f"ready {os.getpid()}", flush=True)
    for name, repeats in map(str.split, sys.stdin):
        print(time_step(works[name], int(repeats)), flush=True)
