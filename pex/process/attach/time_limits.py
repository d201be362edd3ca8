"""Ending an interrupted wait when it would have ended, where the kernel would start its time limit again.

As the thread is let go, it is sent through finish_wait.c in arch/ with the time that is left. The deadline stays
on its stack, for the next stop. While the thread is stopped, it has the registers of the job's own call.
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

from pex.process.agent import agent_library
from pex.process.attach import interrupted_calls
from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import Registers
from pex.process.attach.sleep_clock import Sleep

_CONNECT, _PPOLL, _IO_URING_ENTER = 42, 271, 426
_RING_LIMIT_FLAGS, _RING_RELATIVE_LIMIT = 0x68, 0x8
"""IORING_ENTER_EXT_ARG, without ABS_TIMER and EXT_ARG_REG."""
_AIO_WAITS = (208, 333)
_AIO_EVENT_SIZE = 32
_TIMESPEC_IN = {128: "rdx", 220: "r10", 441: "r10", 208: "r8", 333: "r8"}
"""The register with the limit of rt_sigtimedwait, semtimedop, epoll_pwait2, io_getevents and io_pgetevents."""
_MILLISECONDS_IN_R10 = (232, 281)
"""epoll_wait and epoll_pwait."""
_RECEIVES = (0, 19, 43, 45, 47, 288, 299, 327)
"""read, readv, accept, recvfrom, recvmsg, accept4, recvmmsg and preadv2."""
_SENDS = (1, 20, 40, _CONNECT, 44, 46, 328)
"""write, writev, sendfile, connect, sendto, sendmsg and pwritev2."""
CALLS = frozenset((*_TIMESPEC_IN, *_MILLISECONDS_IN_R10, *_RECEIVES, *_SENDS, _IO_URING_ENTER))

_SAVED = ("eflags", "rip", "rdi", "rsi", "rdx", "r10", "r8", "r9", "orig_rax")
_FRAME_DEPTH = 272
_NEVER = 2**63 - 1


class _Frame(ctypes.Structure):
    """finish_wait.c knows the offsets up to `done`."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in (*_SAVED, "on_timeout", "done", "deadline_ns", "seconds", "nanoseconds")),
        ("descriptor", ctypes.c_int32),
        ("events", ctypes.c_int32),
        ("ring_argument", ctypes.c_uint64 * 3),
    )


@dataclass(frozen=True)
class Wait:
    deadline_ns: int
    on_timeout: int = 0
    """What a socket call returns at the deadline. 0 for a call that takes its limit as an argument."""


SocketOption = Callable[[int], tuple[int, ...]]
"""Reads two words of an option of the socket that the thread waits for."""


@cache
def offset_of(label: str) -> int:
    start, place = (ctypes.addressof(ctypes.c_char.in_dll(agent_library(), name)) for name in ("pex_wait", label))
    return place - start


@cache
def code() -> bytes:
    return bytes((ctypes.c_char * offset_of("pex_wait_end")).in_dll(agent_library(), "pex_wait"))


def _is_at(label: str, place: int, memory: Memory) -> bool:
    with suppress(OSError):
        return memory.read(place - offset_of(label), len(code())) == code()
    return False


def is_unfinished(registers: Registers) -> bool:
    """Whether it is in one of the calls that lose their time limit, and has not got what it waits for."""
    return (registers.orig_rax in CALLS and interrupted_calls.restarts_unless_handled(registers)) or _done(
        registers
    ) > 0


def _done(registers: Registers) -> int:
    """The events that io_getevents has read, if they are fewer than it waits for."""
    return int(registers.rax) if registers.orig_rax in _AIO_WAITS and 0 < registers.rax < registers.rsi else 0


def taken_back(registers: Registers, memory: Memory) -> tuple[Registers, Wait] | None:
    """For a thread that is finishing a wait since an earlier stop: the job's own registers, and the wait."""
    for label in ("pex_wait_polled", "pex_wait_called"):
        if _is_at(label, registers.rip + interrupted_calls.INSTRUCTION_SIZE, memory):
            result = -errno.EINTR
        elif _is_at(label, registers.rip, memory) and registers.orig_rax >= 0:
            result = -errno.EINTR if interrupted_calls.was_asleep(registers) else registers.rax
        else:
            continue
        frame = _Frame.from_buffer_copy(memory.read(registers.rsp, ctypes.sizeof(_Frame)))
        if label == "pex_wait_polled" and result >= 0:
            result = -errno.EINTR
        elif frame.done:
            result = frame.done + max(0, result)
        saved = {name: getattr(frame, name) for name in _SAVED}
        own = registers.changed(rax=result, rsp=registers.rsp + _FRAME_DEPTH, **saved)
        return own, Wait(frame.deadline_ns, frame.on_timeout)
    return None


def interrupted_wait(registers: Registers, memory: Memory, sleep: Sleep | None, option: SocketOption) -> Wait | None:
    """For an unfinished call or transfer. None if starting it again is all that it takes."""
    call, on_timeout, stopped_ns = registers.orig_rax, 0, time.monotonic_ns()
    if sleep and not sleep.lasted_until_stop():
        sleep = None
    if registers.rax > 0 and not sleep:  # It has returned of its own accord.
        return None
    if call in _MILLISECONDS_IN_R10:
        limit_ns = ctypes.c_int32(registers.r10).value * 10**6
    elif call in _TIMESPEC_IN or call == _IO_URING_ENTER:
        address = _timespec_address(registers, memory)
        seconds, nanoseconds = memory.unpack("qq", address) if address else (0, 0)
        limit_ns = seconds * 10**9 + nanoseconds
        if not address and _done(registers):
            return Wait(_NEVER)
    elif os.readlink(f"/proc/{memory.pid}/fd/{registers.rdi % 2**32}").startswith("socket:"):
        seconds, microseconds = option(socket.SO_RCVTIMEO if call in _RECEIVES else socket.SO_SNDTIMEO)
        limit_ns = seconds * 10**9 + microseconds * 1000
        is_connecting = call == _CONNECT and option(socket.SO_DOMAIN)[0] != socket.AF_UNIX
        on_timeout = -errno.EINPROGRESS if is_connecting else -errno.EAGAIN
    else:
        return None
    if limit_ns <= 0:
        return None
    return Wait(min(_NEVER, (sleep.began_ns() if sleep else stopped_ns) + limit_ns), on_timeout)


def _timespec_address(registers: Registers, memory: Memory) -> int:
    if registers.orig_rax != _IO_URING_ENTER:
        return int(getattr(registers, _TIMESPEC_IN[registers.orig_rax]))
    return memory.unpack("16xQ", registers.r8)[0] if registers.r10 & _RING_LIMIT_FLAGS == _RING_RELATIVE_LIMIT else 0


def going_on(registers: Registers, memory: Memory, wait: Wait, finish: int) -> Registers:
    """The registers for the rest of the wait. A signal with a handler still ends it with EINTR."""
    call, done, frame_at = registers.orig_rax, _done(registers), registers.rsp - _FRAME_DEPTH
    left_ns = max(0, wait.deadline_ns - time.monotonic_ns())
    frame = _Frame(
        *(getattr(registers, name) for name in _SAVED),
        *(wait.on_timeout, done, wait.deadline_ns, *divmod(left_ns, 10**9)),
        *(registers.rdi, select.POLLIN if call in _RECEIVES else select.POLLOUT),
    )
    label, timespec = "pex_wait_called", frame_at + _Frame.seconds.offset
    if wait.on_timeout:
        label = "pex_wait_polled"
        changes = {"orig_rax": _PPOLL, "rdi": frame_at + _Frame.descriptor.offset, "rsi": 1, "rdx": timespec, "r10": 0}
    elif call in _MILLISECONDS_IN_R10:
        changes = {"r10": -(-left_ns // 10**6)}
    elif call == _IO_URING_ENTER:
        frame.ring_argument[:] = (*memory.unpack("QQ", registers.r8), timespec)
        changes = {"r8": frame_at + _Frame.ring_argument.offset}
    else:
        changes = {_TIMESPEC_IN[call]: timespec}
    if done:
        changes.update(rsi=registers.rsi - done, rdx=registers.rdx - done, r10=registers.r10 + done * _AIO_EVENT_SIZE)
    memory.write(frame_at, bytes(frame))
    return registers.changed(
        rip=finish + offset_of(label), rsp=frame_at, rax=interrupted_calls.RESTART_UNLESS_HANDLED, **changes
    )
