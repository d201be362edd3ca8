"""Runs the pex command in its arguments as a user who may not read a zombie's I/O."""

import os
import runpy
import sys

from pex.process import procfs

read = procfs._read


def read_unless_closed(path, *size):
    pid = path.split("/")[2]
    stat = procfs.read_stat(pid) if path.endswith("/io") and pid != str(os.getpid()) else None
    return b"" if stat and stat.is_zombie else read(path, *size)


procfs._read = read_unless_closed
del sys.argv[0]
runpy.run_module("pex", run_name="__main__")
