"""Readying the kernel for the perf events with which jobs profile their hooks. See `agent/calls/time/overhead.h`."""

import os
import struct
import threading
from contextlib import suppress
from functools import cache

from pex.process.libc import system_call
from pex.process.procfs import status_field

_SOFTWARE, _DUMMY, _EXCLUDE_KERNEL, _CLOSE_ON_EXEC = 1, 9, 1 << 5, 8
_EVENT = struct.Struct("2I7Q")
"""The start of a `perf_event_attr`: its type, size and config, and its flags after three more words."""


@cache
def warm_up_perf_events() -> None:
    """Opening a machine's only perf event takes tens of milliseconds, so the runner keeps an idle one of its own."""
    if status_field(os.getpid(), "Seccomp") == ["0"]:
        with suppress(RuntimeError):
            threading.Thread(target=_open, name="perf", daemon=True).start()


def _open() -> None:
    event = _EVENT.pack(_SOFTWARE, _EVENT.size, _DUMMY, 0, 0, 0, _EXCLUDE_KERNEL, 0, 0)
    with suppress(OSError):
        system_call("perf_event_open", event, os.getpid(), -1, -1, _CLOSE_ON_EXEC)
