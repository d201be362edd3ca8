"""What stopping a thread does to the system call that it is in, and how to make up for it."""

import errno
from contextlib import suppress
from pathlib import Path

from pex.arch.current import machine, syscalls
from pex.process.attach.ptrace import Registers

EPOLL_WAITS = syscalls.numbers("epoll_wait epoll_pwait epoll_pwait2")
IDLE_WAITS = EPOLL_WAITS | syscalls.numbers(
    "read poll ppoll select pselect6 accept accept4 recvfrom recvmsg io_getevents pause rt_sigtimedwait rt_sigsuspend "
    "wait4 waitid futex semtimedop nanosleep clock_nanosleep restart_syscall"
)
"""The calls in which a thread waits for work: for input, a signal, a child, another thread or the clock."""

_RESTART, _RESTART_ALWAYS, RESTART_UNLESS_HANDLED, _RESTART_WITH_TIME_LEFT = -512, -513, -514, -516
_RESTARTS = (_RESTART, _RESTART_ALWAYS, RESTART_UNLESS_HANDLED, _RESTART_WITH_TIME_LEFT)


def was_asleep(registers: Registers) -> bool:
    """Whether the stop woke the thread in a system call, which the kernel will now start again."""
    return registers.syscall >= 0 and registers.result in _RESTARTS


def without_failure(registers: Registers) -> Registers:
    """A few calls, such as epoll_wait and sigtimedwait, fail with EINTR after a mere stop. They are restarted too."""
    if registers.syscall in (-1, syscalls.NUMBERS["close"]) or registers.result != -errno.EINTR:
        return registers
    return registers.changed(result=RESTART_UNLESS_HANDLED)


def as_restarted(registers: Registers) -> Registers:
    """The registers with the kernel's restart already applied. A sigreturn makes the kernel forget the time left."""
    if not was_asleep(registers):
        return registers.changed(syscall=-1)
    return registers.before_syscall(registers.syscall, registers.pc - machine.SYSCALL_SIZE)


def blocked_in(pid: int, tid: int) -> int | None:
    """The system call that a thread sleeps in, read without disturbing it."""
    with suppress(OSError, ValueError):
        return int(Path(f"/proc/{pid}/task/{tid}/syscall").read_text().split()[0])
    return None
