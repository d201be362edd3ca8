"""Computes in short bursts on a processor that a child keeps busy. Prints the CPU milliseconds of its two functions."""

import os
import time

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
parent = os.getpid()
questions, ask = os.pipe()
answers, answer = os.pipe()
if not os.fork():
    os.close(ask)
    while byte := os.read(questions, 1):
        os.write(answer, byte)
    os._exit(0)
if not (rival := os.fork()):
    while os.getppid() == parent:
        sum(range(10_000))
    os._exit(0)


def compute():
    total = 0
    for number in range(6000):
        total += number * number


def exchange():
    os.write(ask, b"?")
    os.read(answers, 1)
    time.sleep(0.0002)


used = {compute: 0.0, exchange: 0.0}
while time.thread_time() < 0.5:
    for work in used:
        before = time.thread_time()
        work()
        used[work] += 1000 * (time.thread_time() - before)
os.kill(rival, 9)
os.waitpid(rival, 0)
os.close(ask)
os.wait()
print(list(used.values()))
