"""What stopping a thread does to the system call that it is in, and how to make up for it or avoid it."""

import errno
import os
import socket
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

_MSG_WAITFORONE = 0x10000
_RING_GETEVENTS, _RING_REGISTERED_ARGUMENT = 0x1, 0x40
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


def _blocked_call(pid: int, tid: int) -> list[int]:
    with suppress(OSError, ValueError):
        return [int(word, 0) for word in Path(f"/proc/{pid}/task/{tid}/syscall").read_text().split()]
    return []


def blocked_in(pid: int, tid: int) -> int | None:
    """The system call that a thread sleeps in, read without disturbing it."""
    return next(iter(_blocked_call(pid, tid)), None)


def is_fragile(pid: int, tid: int) -> bool:
    """Whether the thread sleeps in a call that a stop could cut short or prolong. Such a thread is left alone."""
    number, *words = _blocked_call(pid, tid) or [-1]
    if number < 0:
        return False
    fd, second, third, fourth = (word % 2**32 for word in words[:4])
    match syscalls.name_of(number):
        case "splice" | "sendmmsg":
            return True
        case "recvmmsg":
            return bool(fourth & socket.MSG_WAITALL or (third > 1 and not fourth & _MSG_WAITFORONE))
        case "recvmsg":
            return waits_for_all(pid, fd, third)
        case "io_getevents" | "io_pgetevents":
            return second > 1
        case "io_uring_enter":
            return bool(fourth & _RING_GETEVENTS and (second or third > 1 or fourth & _RING_REGISTERED_ARGUMENT))
        case "connect":
            return _protocol(pid, fd).startswith(b"UNIX")
        case "sendto" | "sendmsg":  # Polling does not tell when an unconnected datagram socket can send.
            return _protocol(pid, fd) == b"UNIX"
    return False


def waits_for_all(pid: int, fd: int, flags: int) -> bool:
    """Whether a receive with these flags sleeps until its buffer is full. A datagram always comes alone."""
    asks_for_all = flags & (socket.MSG_WAITALL | socket.MSG_PEEK) == socket.MSG_WAITALL
    return asks_for_all and not _protocol(pid, fd).startswith(b"UDP")


def _protocol(pid: int, fd: int) -> bytes:
    with suppress(OSError):
        return os.getxattr(f"/proc/{pid}/fd/{fd % 2**32}", "system.sockprotoname").rstrip(b"\0")
    return b""
