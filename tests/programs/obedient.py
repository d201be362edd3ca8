"""Evaluates each line of one named pipe, and answers on another."""

import json
import os
import signal
import sys
import threading
import time

from work import burn, call_f  # noqa: F401

received, callers = [], []
release = threading.Event()


def note_signals(*numbers):
    """The wake-up pipe gets a byte for each delivery, where the handler might run once for two."""
    global deliveries
    deliveries, wakeup = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wakeup)
    for number in numbers:
        signal.signal(number, lambda *_: None)


def signals_received():
    try:
        received.extend(os.read(deliveries, 100))
    except BlockingIOError:
        time.sleep(0.001)
    return received


def in_child(times):
    if (child := os.fork()) == 0:
        call_f(times)
        os._exit(0)
    return os.waitpid(child, 0)[1]


def held(entered):
    entered.set()
    release.wait()


def keep_calling():
    callers.append(threading.current_thread())
    while not release.is_set():
        call_f(10)
        time.sleep(0.0001)


def start_held_thread():
    entered = threading.Event()
    threading.Thread(target=held, name="held", args=(entered,), daemon=True).start()
    entered.wait()


def serve():
    with open(sys.argv[1]) as orders, open(sys.argv[2], "w") as answers:
        for order in orders:
            print(json.dumps(eval(order)), file=answers, flush=True)


serve()
