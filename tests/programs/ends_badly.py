"""Calls f 1,000 times, then ends inside g in the way that its argument names."""

import os
import resource
import signal
import sys

from work import burn, call_f

ENDS = {
    "exit": "sys.exit(3)",
    "raise": "1 / 0",
    "_exit": "os._exit(0)",
    "exec": "os.execv('/bin/sh', ['sh', '-c', 'exit 4'])",
    "abrt": "os.abort()",
    "segv": "__import__('ctypes').string_at(0)",
    "interrupt": "signal.raise_signal(signal.SIGINT)",
    "term": "signal.raise_signal(signal.SIGTERM)",
    "kill": "signal.raise_signal(signal.SIGKILL)",
}


def g():
    burn(0.05)
    eval(ENDS[sys.argv[1]], {"os": os, "signal": signal, "sys": sys})


resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
call_f(1000)
g()
