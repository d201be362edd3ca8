"""Prints what the frame walker reads of this process, beside what Python itself says."""

import argparse
import ctypes
import json
import sys
import threading
from itertools import groupby

walker = ctypes.PyDLL(sys.argv[1])
walker.prepare(sys.version_info.minor)
found = {"lines": ([], []), "texts": ([], []), "frames": ([], [])}


def compare_lines(code):
    words = (ctypes.c_uint32 * len(code.co_code))()
    count = walker.lines_of(ctypes.py_object(code), words, len(words) // 2)
    lines = [code.co_firstlineno]
    for line, *_ in code.co_positions():
        lines.append(lines[-1] if line is None else line or code.co_firstlineno)
    runs = [(list(run)[-1][0], line) for line, run in groupby(enumerate(lines[1:], 1), lambda pair: pair[1])]
    found["lines"][0].append(words[: 2 * count])
    found["lines"][1].append([word for run in runs for word in run])
    for inner in code.co_consts:
        if isinstance(inner, type(code)):
            compare_lines(inner)


def frames_in_generator():
    words = (ctypes.c_uint64 * 100)()
    count, frame = walker.stack_of(threading.get_native_id(), words), sys._getframe().f_back
    # The innermost frame, which is this one, has moved on since.
    for code, index in zip(words[2:count:2], words[3:count:2], strict=True):
        found["frames"][0].append((code, list(frame.f_code.co_positions())[index][0]))
        found["frames"][1].append((id(frame.f_code), frame.f_lineno))
        frame = frame.f_back
    assert frame is None
    yield


class Caller:
    def __init__(self, looks):
        if looks:
            list(frames_in_generator())


def call_until_specialised():
    for turn in range(5000):
        Caller(turn == 4999)


with open(argparse.__file__) as file:
    compare_lines(compile(file.read() + "\n" * 5000 + "far = 1", "long", "exec"))
for text in ("", "plain" * 100, "café", "спроси" * 50, "😀x", "raw\udcff"):
    buffer = ctypes.create_string_buffer(1024)
    walker.text_of(ctypes.py_object(text), buffer, len(buffer))
    found["texts"][0].append(buffer.value.decode("utf-8", "surrogateescape"))
    found["texts"][1].append(text)
thread = threading.Thread(target=call_until_specialised)
thread.start()
thread.join()
print(json.dumps(found))
