"""Injects into a process again and again, and is killed after its first ptrace request, its second, and so on.

With a second argument it does so once, and is killed after that many. It prints the number of deaths in mid-call.
"""

import os
import signal
import sys
import time
from itertools import count

from pex.process.agent import AGENT
from pex.process.attach import inject, ptrace
from pex.process.attach.target import NotNow, examine, open_memory

pid = int(sys.argv[1])
IN_MID_CALL = signal.SIGTERM


def inject_and_die(requests):
    real_request, real_call, death = ptrace.Tracee._request, inject.call, [signal.SIGKILL]
    numbers = count(1)

    def request(*arguments, **options):
        real_request(*arguments, **options)
        if next(numbers) == requests:
            os.kill(os.getpid(), death[0])

    def call(*arguments, **options):
        death[0] = IN_MID_CALL
        return real_call(*arguments, **options)

    ptrace.Tracee._request, inject.call = request, call
    with open_memory(pid) as memory:
        inject.inject(memory, examine(memory), os.fsencode(AGENT), b"/no/such/site", time.monotonic() + 30)


def ending_of_injector(requests):
    if (child := os.fork()) == 0:
        try:
            inject_and_die(requests)
        except NotNow:
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    time.sleep(0.002)
    while len(os.listdir(f"/proc/{pid}/task")) > 1:
        time.sleep(0.002)
    return status


def endings():
    for _first_with_no_stub_and_then_with_one in range(2):
        for requests in range(1, 500):
            yield (status := ending_of_injector(requests))
            if status == 0:
                break


statuses = [ending_of_injector(int(sys.argv[2]))] if sys.argv[2:] else list(endings())
print(statuses.count(-IN_MID_CALL))
