"""What stopping a thread does to the system call that it is in, and how to make up for it."""

import errno
import os
import re
from contextlib import suppress
from pathlib import Path

from pex.collector.attach.ptrace import Registers

RT_SIGRETURN, GETPID, FUTEX = 15, 39, 202
EPOLL_WAITS = (232, 281)

_RESTART, _RESTART_ALWAYS, _RESTART_UNLESS_HANDLED, _RESTART_WITH_TIME_LEFT = -512, -513, -514, -516
_RESTARTS = (_RESTART, _RESTART_ALWAYS, _RESTART_UNLESS_HANDLED, _RESTART_WITH_TIME_LEFT)
_CLOSE = 3


def was_asleep(registers: Registers) -> bool:
    """Whether the stop woke it in a system call, which the kernel will now start again."""
    return registers.orig_rax >= 0 and registers.rax in _RESTARTS


def without_failure(registers: Registers, slept_ms: float) -> Registers:
    """A few calls, such as epoll_wait and sigtimedwait, fail with EINTR after a mere stop. They are restarted too."""
    if registers.orig_rax in (-1, _CLOSE) or registers.rax != -errno.EINTR:
        return registers
    restarted = registers.changed(rax=_RESTART_UNLESS_HANDLED)
    timeout_ms = registers.r10 % 2**32
    if registers.orig_rax in EPOLL_WAITS and 0 < timeout_ms < 2**31:
        restarted.r10 = max(0, timeout_ms - int(slept_ms))
    return restarted


def as_restarted(registers: Registers) -> Registers:
    """The registers with the kernel's restart already applied. A sigreturn makes the kernel forget the time left."""
    if not was_asleep(registers):
        return registers.changed(orig_rax=-1)
    return registers.changed(orig_rax=-1, rip=registers.rip - 2, rax=registers.orig_rax)


def blocked_in(pid: int, tid: int) -> int | None:
    """The system call that a thread sleeps in, read without disturbing it."""
    with suppress(OSError, ValueError):
        return int(Path(f"/proc/{pid}/task/{tid}/syscall").read_text().split()[0])
    return None


def sleeping_for_ms(pid: int, tid: int) -> float:
    """0 if the kernel does not tell. The scheduler keeps a clock for each processor, so this moves to the thread's."""
    allowed = os.sched_getaffinity(0)
    try:
        processor = int(Path(f"/proc/{pid}/task/{tid}/stat").read_bytes().rpartition(b") ")[2].split()[36])
        os.sched_setaffinity(0, {processor})
        os.sched_yield()
        return max(0.0, _last_ran_ms("/proc/thread-self/sched") - _last_ran_ms(f"/proc/{pid}/task/{tid}/sched"))
    except (OSError, IndexError):
        return 0.0
    finally:
        os.sched_setaffinity(0, allowed)


def _last_ran_ms(path: str) -> float:
    return float(re.findall(rb"\nse\.exec_start +: +([\d.]+)", Path(path).read_bytes())[-1])
