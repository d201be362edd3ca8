"""What stopping a thread does to the system call that it is in, and how to make up for it."""

import errno
from contextlib import suppress
from pathlib import Path

from pex.process.attach.ptrace import Registers

RT_SIGRETURN, GETPID, FUTEX = 15, 39, 202
EPOLL_WAITS = (232, 281, 441)
IDLE_WAITS = {*EPOLL_WAITS, 0, 7, 23, 34, 35, 43, 45, 47, 61, 128, 130, 202, 208, 219, 220, 230, 247, 270, 271, 288}
"""The calls in which a thread waits for work: for input, a signal, a child, another thread or the clock."""

_RESTART, _RESTART_ALWAYS, RESTART_UNLESS_HANDLED, _RESTART_WITH_TIME_LEFT = -512, -513, -514, -516
_RESTARTS = (_RESTART, _RESTART_ALWAYS, RESTART_UNLESS_HANDLED, _RESTART_WITH_TIME_LEFT)
_CLOSE = 3
INSTRUCTION_SIZE = 2


def was_asleep(registers: Registers) -> bool:
    """Whether the stop woke it in a system call, which the kernel will now start again."""
    return registers.orig_rax >= 0 and registers.rax in _RESTARTS


def restarts_unless_handled(registers: Registers) -> bool:
    return bool(registers.rax == RESTART_UNLESS_HANDLED)


def without_failure(registers: Registers) -> Registers:
    """A few calls, such as epoll_wait and sigtimedwait, fail with EINTR after a mere stop. They are restarted too."""
    if registers.orig_rax in (-1, _CLOSE) or registers.rax != -errno.EINTR:
        return registers
    return registers.changed(rax=RESTART_UNLESS_HANDLED)


def as_restarted(registers: Registers) -> Registers:
    """The registers with the kernel's restart already applied. A sigreturn makes the kernel forget the time left."""
    if not was_asleep(registers):
        return registers.changed(orig_rax=-1)
    return registers.changed(orig_rax=-1, rip=registers.rip - INSTRUCTION_SIZE, rax=registers.orig_rax)


def as_interrupted(registers: Registers) -> Registers:
    """The reverse, for a thread that is about to make a system call."""
    return registers.changed(orig_rax=registers.rax, rip=registers.rip + INSTRUCTION_SIZE, rax=RESTART_UNLESS_HANDLED)


def blocked_in(pid: int, tid: int) -> int | None:
    """The system call that a thread sleeps in, read without disturbing it."""
    with suppress(OSError, ValueError):
        return int(Path(f"/proc/{pid}/task/{tid}/syscall").read_text().split()[0])
    return None
