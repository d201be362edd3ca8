"""Evaluates each line of its input, and answers on its output. It needs no file but itself."""

import ctypes
import json
import os
import signal  # noqa: F401
import subprocess
import sys
import threading
import time

release = threading.Event()
audited = []


def say(value):
    os.write(1, f"= {json.dumps(value)}\n".encode())


def f():
    pass


def call_f(times):
    for _ in range(times):
        f()


def wanted(times):
    call_f(times)


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def held(entered):
    entered.set()
    release.wait()
    call_f(7)


def start_held(name):
    entered = threading.Event()
    threading.Thread(target=held, name=name, args=(entered,), daemon=True).start()
    entered.wait()


def release_threads():
    release.set()
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join()


def audit(wanted):
    sys.addaudithook(lambda event, _: audited.append(event) if event == wanted else None)


class Reader:
    def __init__(self, reads):
        if reads:
            say("reading")
            sys.stdin.readline()
            call_f(3)


def hold_in_constructor():
    for turn in range(1000):
        Reader(turn == 999)
    return audited


def in_new_thread(times):
    thread = threading.Thread(target=call_f, name="later", args=(times,))
    thread.start()
    thread.join()


def forked(times):
    if (child := os.fork()) == 0:
        call_f(times)
        os._exit(0)
    return os.waitpid(child, 0)[1]


def spawned(times):
    return subprocess.run([sys.executable, __file__], input=f"call_f({times})", text=True, capture_output=True).stdout


def copy_file(size):
    with open("data", "wb", buffering=0) as file:
        file.write(bytes(size))
    with open("data", "rb", buffering=0) as file:
        file.read(size)


def load(path):
    """Functions of `c` run without the GIL, and those of `c_with_gil` hold it."""
    global c, c_with_gil
    c, c_with_gil = ctypes.CDLL(path), ctypes.PyDLL(path)


def become(uid):
    """As a daemon does."""
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)


def is_hooked():
    f()  # A hook learns of a change when it is next called.
    if sys.version_info >= (3, 12):
        return bool(sys.monitoring._all_events())  # The agent leaves any tool id that is asked about.
    api = ctypes.pythonapi
    api.PyInterpreterState_Get.restype = api._PyInterpreterState_GetEvalFrameFunc.restype = ctypes.c_void_p
    evaluator = api._PyInterpreterState_GetEvalFrameFunc(ctypes.c_void_p(api.PyInterpreterState_Get()))
    return evaluator != ctypes.cast(api._PyEval_EvalFrameDefault, ctypes.c_void_p).value or bool(sys.getprofile())


def foreign_threads():
    return len(os.listdir("/proc/self/task")) - threading.active_count()


def is_single_threaded():
    """In glibc's eyes. None before 2.32."""
    libc, name = ctypes.CDLL(None), "__libc_single_threaded"
    return ctypes.c_bool.in_dll(libc, name).value if hasattr(libc, name) else None


def mappings():
    with open("/proc/self/maps") as file:
        return file.read()


def site():
    """The directory that it shares with the runner."""
    return next(os.path.dirname(line.split()[-1]) for line in mappings().splitlines() if line.endswith("/control"))


def serve():
    for order in sys.stdin:
        say(eval(order, globals()))


def main():
    serve()


main()
