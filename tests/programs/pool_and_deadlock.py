"""While the main thread computes, twelve threads wait for jobs on built-in queues, and three are stuck on a lock."""

import queue
import threading

from work import burn

jobs, held = queue.SimpleQueue(), threading.Lock()


def take():
    while job := jobs.get():
        job()


def iterate():
    for job in iter(jobs.get, None):
        job()


def transfer():
    amount = amounts.get()
    with held:
        return amount


amounts = queue.SimpleQueue()
held.acquire()
for number, target in enumerate([take, iterate] * 6 + [transfer] * 3):
    amounts.put(number)
    threading.Thread(target=target, name=f"{target.__name__}-{number}", daemon=True).start()
burn(0.3)
