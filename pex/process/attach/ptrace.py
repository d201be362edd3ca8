"""The ptrace system call, for one thread."""

import ctypes
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from pex.arch.current import machine, registers

_CONT, _DETACH, _SYSCALL = 7, 17, 24
_GETREGSET, _SETREGSET, _SEIZE, _INTERRUPT, _GETSIGMASK, _SETSIGMASK = 0x4204, 0x4205, 0x4206, 0x4207, 0x420A, 0x420B
_LISTEN, _SECCOMP_GET_FILTER = 0x4208, 0x420C
_MARK_SYSTEM_CALL_STOPS = 1
_EVENT_VFORK, _EVENT_EXEC, _EVENT_STOP = 2, 4, 128
_GENERAL_REGISTER_SET = 1
_ANY_THREAD, _OF_THIS_THREAD = 0x40000000, 0x20000000
_PATIENCE_S = 1.0
_SPIN_S = 0.0001
"""Most stops come sooner than the shortest sleep would end, and the job stands still meanwhile."""

_ptrace = ctypes.CDLL(None, use_errno=True).ptrace
_ptrace.argtypes = (ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p)
_ptrace.restype = ctypes.c_long


Registers = registers.Registers


class JobIsStopped(Exception):
    """The job has been stopped by job control, and stays so."""


class Tracee:
    """If the tracing thread ends, the kernel lets the thread go on as it was last set."""

    def __init__(self, tid: int, options: int = 0) -> None:
        self.tid = tid
        self.resume_wait: Callable[[], None] | None = None
        """Sets the registers for the rest of an interrupted wait, at the last moment before the thread goes on."""
        self._request(_SEIZE, data=_MARK_SYSTEM_CALL_STOPS | options)

    def _request(self, request: int, address: int = 0, data: int = 0) -> int:
        if (result := int(_ptrace(request, self.tid, address, data))) == -1:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result

    def _next_stop(self) -> tuple[int, int]:
        """The signal and the event of the thread's next stop. An end is not reaped: we may be its parent, too."""
        began = time.monotonic()
        while True:
            change = os.waitid(os.P_PID, self.tid, os.WEXITED | os.WSTOPPED | os.WNOHANG | os.WNOWAIT | _ANY_THREAD)
            if change and change.si_code != os.CLD_TRAPPED:
                raise ProcessLookupError(f"thread {self.tid} has ended")
            if change:
                return change.si_status & 0xFF, change.si_status >> 8
            if (waited := time.monotonic() - began) > _PATIENCE_S:
                raise TimeoutError("is waiting in the kernel, where it cannot be stopped")
            if waited < _SPIN_S:
                os.sched_yield()
            else:
                time.sleep(0.00002)

    def interrupt(self, *, is_stopped: bool = False) -> None:
        """Stops the thread where the kernel delivers signals, and so where its system call can be restarted."""
        self._request(_INTERRUPT)
        if is_stopped:
            self._request(_CONT)
        while (stop := self._next_stop())[1] != _EVENT_STOP:
            self._request(_INTERRUPT)  # Any stop uses up the request.
            self._request(_CONT, data=stop[0])
        if stop[0] != signal.SIGTRAP:
            raise JobIsStopped

    def run_to_system_call(self) -> None:
        """Runs the thread to the entry of its next system call, or to the exit of the present one."""
        self._request(_SYSCALL)
        while (stop := self._next_stop())[0] != signal.SIGTRAP | 0x80:
            self._request(_SYSCALL, data=0 if stop[1] else stop[0])

    def detach(self) -> None:
        if self.resume_wait:
            self.resume_wait()
        self._request(_DETACH)

    def _transfer(self, request: int, register_set: int, buffer: ctypes.Structure | ctypes.Array[ctypes.c_char]) -> int:
        """Reads or writes a set of registers, and returns its size."""
        span = (ctypes.c_uint64 * 2)(ctypes.addressof(buffer), ctypes.sizeof(buffer))
        self._request(request, register_set, ctypes.addressof(span))
        return int(span[1])

    def registers(self) -> Registers:
        self._transfer(_GETREGSET, _GENERAL_REGISTER_SET, values := Registers())
        return values

    def set_registers(self, values: Registers) -> None:
        self._transfer(_SETREGSET, _GENERAL_REGISTER_SET, values)

    def vector_registers(self) -> bytes:
        size = self._transfer(_GETREGSET, machine.VECTOR_REGISTER_SET, buffer := ctypes.create_string_buffer(16384))
        return buffer.raw[:size]

    def set_vector_registers(self, state: bytes) -> None:
        self._transfer(_SETREGSET, machine.VECTOR_REGISTER_SET, ctypes.create_string_buffer(state, len(state)))

    def blocked_signals(self) -> int:
        mask = ctypes.c_uint64()
        self._request(_GETSIGMASK, 8, ctypes.addressof(mask))
        return mask.value

    def block_signals(self, signals: int) -> None:
        mask = ctypes.c_uint64(signals)
        self._request(_SETSIGMASK, 8, ctypes.addressof(mask))

    def filter(self, index: int) -> bytes:
        """The code of one of the thread's seccomp filters, or nothing past the last."""
        code = (ctypes.c_uint64 * 4096)()
        with suppress(FileNotFoundError):
            length = self._request(_SECCOMP_GET_FILTER, index, ctypes.addressof(code))
            return bytes(code)[: 8 * length]
        return b""


class ExecTracee(Tracee):
    """Follows a thread through an exec, or into the child that it spawns. The tracing thread must have no other."""

    def __init__(self, tid: int) -> None:
        super().__init__(tid, 1 << _EVENT_VFORK | 1 << _EVENT_EXEC)
        self.has_executed = False
        self._request(_INTERRUPT)

    def system_call_stops(self) -> Iterator[Registers]:
        """Raises ChildProcessError once the thread has ended, and does not reap it."""
        while change := os.waitid(os.P_ALL, 0, os.WSTOPPED | _ANY_THREAD | _OF_THIS_THREAD):
            self.tid, number, event = change.si_pid, change.si_status & 0xFF, change.si_status >> 8
            self.has_executed |= event == _EVENT_EXEC
            if number == signal.SIGTRAP | 0x80:
                yield self.registers()
                self._request(_SYSCALL)
            elif event == _EVENT_VFORK:
                self.detach()
            elif event == _EVENT_STOP and number != signal.SIGTRAP:
                self._request(_LISTEN)
            else:
                self._request(_SYSCALL, data=0 if event else number)
