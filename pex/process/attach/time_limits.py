"""Ending an interrupted wait when it would have ended, where the kernel would start its time limit again.

As the thread is let go, it is sent through finish_wait.c in arch/ with the time that is left. The deadline stays
on its stack, for the next stop. While the thread is stopped, it has the registers of the job's own call.

The wait ends late by the processor's steal and interrupt time, and by all that it had waited if /proc/PID/sched is
missing. Its limit starts again if a socket becomes ready and blocks again, and in a thread with under 5 KB of stack.
"""

import ctypes
import errno
import os
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from pex.arch.current import machine, syscalls
from pex.process.agent import agent_library
from pex.process.attach import interrupted_calls
from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import Registers
from pex.process.attach.sleep_clock import Sleep

_CONNECT, _PPOLL, _IO_URING_ENTER = (syscalls.NUMBERS[name] for name in ("connect", "ppoll", "io_uring_enter"))
_RING_LIMIT_FLAGS, _RING_RELATIVE_LIMIT = 0x68, 0x8
"""IORING_ENTER_EXT_ARG, without ABS_TIMER and EXT_ARG_REG."""
_TIMESPEC_IN = {
    syscalls.NUMBERS["rt_sigtimedwait"]: "arg2",
    **dict.fromkeys(syscalls.numbers("semtimedop epoll_pwait2"), "arg3"),
    **dict.fromkeys(syscalls.numbers("io_getevents io_pgetevents"), "arg4"),
}
"""The argument that points to each call's limit."""
_MILLISECONDS_IN_ARG3 = syscalls.numbers("epoll_wait epoll_pwait")
_RECEIVES = syscalls.numbers("read readv accept recvfrom recvmsg accept4 recvmmsg preadv2")
_SENDS = syscalls.numbers("write writev sendfile connect sendto sendmsg pwritev2")
CALLS = frozenset((*_TIMESPEC_IN, *_MILLISECONDS_IN_ARG3, *_RECEIVES, *_SENDS, _IO_URING_ENTER))

_SAVED = ("flags", "pc", "arg0", "arg1", "arg2", "arg3", "arg4", "arg5", "syscall")
_NEVER = 2**63 - 1


class _Frame(ctypes.Structure):
    """finish_wait.c knows the offsets up to `on_timeout`."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in (*_SAVED, "on_timeout", "deadline_ns", "seconds", "nanoseconds")),
        ("descriptor", ctypes.c_int32),
        ("events", ctypes.c_int32),
        ("ring_argument", ctypes.c_uint64 * 3),
    )


_FRAME_DEPTH = machine.RED_ZONE + ctypes.sizeof(_Frame)


@dataclass(frozen=True)
class Wait:
    deadline_ns: int
    on_timeout: int = 0
    """What a socket call returns at the deadline. 0 for a call that takes its limit as an argument."""


SocketOption = Callable[[int], tuple[int, ...]]
"""Reads two words of an option of the socket that the thread waits for."""


@cache
def offset_of(label: str, start: str = "pex_wait") -> int:
    """The distance between two labels in the agent's code."""
    first, last = (ctypes.addressof(ctypes.c_char.in_dll(agent_library(), name)) for name in (start, label))
    return last - first


@cache
def code(start: str = "pex_wait") -> bytes:
    return bytes((ctypes.c_char * offset_of(f"{start}_end", start)).in_dll(agent_library(), start))


def _is_at(label: str, address: int, memory: Memory) -> bool:
    with suppress(OSError):
        return memory.read(address - offset_of(label), len(code())) == code()
    return False


def is_unfinished(registers: Registers) -> bool:
    """Whether the thread is in one of the calls that lose their time limit, and has not got what it waits for."""
    return registers.syscall in CALLS and registers.result == interrupted_calls.RESTART_UNLESS_HANDLED


def taken_back(registers: Registers, memory: Memory) -> tuple[Registers, Wait] | None:
    """For a thread that is finishing a wait since an earlier stop: the job's own registers, and the wait."""
    for label in ("pex_wait_polled", "pex_wait_called"):
        if _is_at(label, registers.pc + machine.SYSCALL_SIZE, memory):
            result = -errno.EINTR
        elif _is_at(label, registers.pc, memory) and registers.syscall >= 0:
            result = -errno.EINTR if interrupted_calls.was_asleep(registers) else registers.result
        else:
            continue
        frame = _Frame.from_buffer_copy(memory.read(registers.sp, ctypes.sizeof(_Frame)))
        if label == "pex_wait_polled" and result >= 0:
            result = -errno.EINTR
        saved = {name: getattr(frame, name) for name in _SAVED}
        own = registers.changed(result=result, sp=registers.sp + _FRAME_DEPTH, **saved)
        return own, Wait(frame.deadline_ns, frame.on_timeout)
    return None


def interrupted_wait(registers: Registers, memory: Memory, sleep: Sleep | None, option: SocketOption) -> Wait | None:
    """For an unfinished call or transfer. None if starting it again is all that it takes."""
    call, on_timeout, stopped_ns = registers.syscall, 0, time.monotonic_ns()
    if sleep and not sleep.lasted_until_stop():
        sleep = None
    if registers.result > 0 and not sleep:  # The call has returned of its own accord.
        return None
    if call in _MILLISECONDS_IN_ARG3:
        limit_ns = ctypes.c_int32(registers.arg3).value * 10**6
    elif call in _TIMESPEC_IN or call == _IO_URING_ENTER:
        address = _timespec_address(registers, memory)
        seconds, nanoseconds = memory.unpack("qq", address) if address else (0, 0)
        limit_ns = seconds * 10**9 + nanoseconds
    elif os.readlink(f"/proc/{memory.pid}/fd/{registers.arg0 % 2**32}").startswith("socket:"):
        seconds, microseconds = option(socket.SO_RCVTIMEO if call in _RECEIVES else socket.SO_SNDTIMEO)
        limit_ns = seconds * 10**9 + microseconds * 1000
        on_timeout = -errno.EINPROGRESS if call == _CONNECT else -errno.EAGAIN
    else:
        return None
    if limit_ns <= 0:
        return None
    return Wait(min(_NEVER, (sleep.began_ns() if sleep else stopped_ns) + limit_ns), on_timeout)


def _timespec_address(registers: Registers, memory: Memory) -> int:
    if registers.syscall != _IO_URING_ENTER:
        return int(getattr(registers, _TIMESPEC_IN[registers.syscall]))
    return memory.unpack("16xQ", registers.arg4)[0] if registers.arg3 & _RING_LIMIT_FLAGS == _RING_RELATIVE_LIMIT else 0


def going_on(registers: Registers, memory: Memory, wait: Wait, finish: int) -> Registers:
    """The registers for the rest of the wait. A signal with a handler still ends it with EINTR."""
    call, frame_at = registers.syscall, registers.sp - _FRAME_DEPTH
    left_ns = max(0, wait.deadline_ns - time.monotonic_ns())
    frame = _Frame(
        *(getattr(registers, name) for name in _SAVED),
        *(wait.on_timeout, wait.deadline_ns, *divmod(left_ns, 10**9)),
        *(registers.arg0, select.POLLIN if call in _RECEIVES else select.POLLOUT),
    )
    label, timespec = "pex_wait_called", frame_at + _Frame.seconds.offset
    if wait.on_timeout:
        label = "pex_wait_polled"
        descriptor = frame_at + _Frame.descriptor.offset
        changes = {"syscall": _PPOLL, "arg0": descriptor, "arg1": 1, "arg2": timespec, "arg3": 0}
    elif call in _MILLISECONDS_IN_ARG3:
        changes = {"arg3": -(-left_ns // 10**6)}
    elif call == _IO_URING_ENTER:
        frame.ring_argument[:] = (*memory.unpack("QQ", registers.arg4), timespec)
        changes = {"arg4": frame_at + _Frame.ring_argument.offset}
    else:
        changes = {_TIMESPEC_IN[call]: timespec}
    memory.write(frame_at, bytes(frame))
    return registers.changed(
        pc=finish + offset_of(label), sp=frame_at, result=interrupted_calls.RESTART_UNLESS_HANDLED, **changes
    )
