"""Threads whose key destructor calls back into Python, after the interpreter has let go of them."""

import ctypes
import os
import threading
import time


def leaf():
    pass


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def flush(_):
    for _ in range(100):
        leaf()


libc, key = ctypes.CDLL(None), ctypes.c_uint()
libc.pthread_key_create(ctypes.byref(key), flush)
for _ in range(4):
    thread = threading.Thread(target=lambda: libc.pthread_setspecific(key, ctypes.c_void_p(1)))
    thread.start()
    thread.join()
    while os.path.exists(f"/proc/self/task/{thread.native_id}"):
        time.sleep(0.001)
