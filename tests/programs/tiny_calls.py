"""The same work inline and through tiny calls, in turns. Prints the calls' share of the CPU time."""

import time


def add(a, b):
    return a + b


def through_calls():
    total = 0
    for number in range(20_000):
        total = add(total, number)


def inline():
    total = 0
    for number in range(40_000):
        total = total + number


spent = {through_calls: 0, inline: 0}
for _ in range(100):
    for function in spent:
        began = time.thread_time()
        function()
        spent[function] += time.thread_time() - began
print(spent[through_calls] / sum(spent.values()))
