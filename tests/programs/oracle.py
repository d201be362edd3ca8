"""Runs a module under cProfile, and saves the calls of each ordinary function: oracle.py FILE MODULE [ARGUMENT]..."""

import cProfile
import inspect
import json
import runpy
import sys

RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

_, output, *sys.argv = sys.argv
with cProfile.Profile(builtins=False) as profile:
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
with open(output, "w") as file:
    rows = [
        (code.co_filename, code.co_firstlineno, code.co_qualname, entry.callcount, bool(code.co_flags & RESUMABLE))
        for entry in profile.getstats()
        if inspect.iscode(code := entry.code)
    ]
    json.dump(rows, file)
