"""What `load` makes is freed, after enough other blocks to fill a trace. Then come the peak and the leak."""

import ctypes
import json


def load():
    return [bytes(1000) for _ in range(20_000)]


def work():
    document = json.dumps([f"name {number}" for number in range(1000)])
    for _ in range(200):
        json.loads(document)


def spike():
    bytes(200_000_000)


def leak():
    for _ in range(50):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(bytes(1_000_000)))


table = load()
work()
del table
spike()
leak()
