"""Prints all that a program can easily learn of how it was started."""

import os
import sys


def look():
    print(sys.argv, sys.orig_argv, sys.path, sys.flags, __name__, globals().get("__file__"), sep="\n")
    print(sorted(sys.modules), sorted(globals()), sys.gettrace(), sys.getprofile(), sep="\n")
    print(list(os.environ.items()), os.listdir("/proc/self/fd"), len(os.listdir("/proc/self/task")), sep="\n")
    with open("/proc/self/status") as status:
        fields = dict(line.split(":", 1) for line in status)
    ordinary_signals = 2**31 - 1  # The next two are the C library's own.
    print(fields["Name"], fields["Umask"], fields["SigBlk"], int(fields["SigIgn"], 16) & ordinary_signals)
    frame = sys._getframe()
    while frame := frame.f_back:
        print(frame.f_code.co_name)


look()
