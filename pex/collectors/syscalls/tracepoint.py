"""Finding the kernel's tracepoints for entering and leaving a system call, and for resident memory."""

import os
import re
from contextlib import ExitStack, suppress

import psutil

from pex.abi.recorder import Tracepoints
from pex.process.libc import system_call

_WANTED = {
    ("raw_syscalls", "sys_enter"): ("id",),
    ("raw_syscalls", "sys_exit"): ("id", "ret"),
    ("kmem", "rss_stat"): ("mm_id", "member", "size"),
}
_CLOSE_ON_EXEC, _CREATE, _READ_ONLY = 1, 6, 1


def find_tracepoints() -> Tracepoints:
    """Raises OSError if this user may not read their descriptions, or the kernel has none."""
    for mount in psutil.disk_partitions(all=True):
        if mount.fstype == "tracefs":
            with suppress(OSError):
                return _read(mount.mountpoint, None)
    # A mount in a namespace of its own, attached nowhere. No other process can see it, and it goes with its descriptor.
    with ExitStack() as held:
        context = system_call("fsopen", b"tracefs", _CLOSE_ON_EXEC)
        held.callback(os.close, context)
        system_call("fsconfig", context, _CREATE, None, None, 0)
        root = system_call("fsmount", context, _CLOSE_ON_EXEC, _READ_ONLY)
        held.callback(os.close, root)
        return _read(".", root)


def _read(tracefs: str, within: int | None) -> Tracepoints:
    numbers = []
    for (system, event), fields in _WANTED.items():
        with open(os.open(f"{tracefs}/events/{system}/{event}/format", os.O_RDONLY, dir_fd=within)) as file:
            description = file.read()
        for pattern in (r"\nID: (\d+)", *(rf" {field};\s*offset:(\d+);" for field in fields)):
            if not (found := re.search(pattern, description)):
                raise OSError(f"{event} is in an unknown form")
            numbers.append(int(found[1]))
    return Tracepoints(*numbers)
