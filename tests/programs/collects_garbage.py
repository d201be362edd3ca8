"""Most of `build` is garbage collection. Prints its microseconds by the program's own callback, and what that saw."""

import gc
import time

spent, phases = [0], []


def watch(phase, _details):
    spent[0] += time.thread_time_ns() * (-1 if phase == "start" else 1)
    phases.append(phase)


def build():
    made = []
    for number in range(150_000):
        made.append([[number]])
    return made


def rests():
    for _ in range(300_000):
        pass


gc.collect()
rests()
gc.callbacks.append(watch)
kept = build()
assert gc.callbacks.pop() is watch
assert not gc.callbacks
assert phases == ["start", "stop"] * (len(phases) // 2)
print(spent[0] / 1000)
