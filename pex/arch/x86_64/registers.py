"""A stopped thread's registers, as ptrace gives them on x86-64."""

import ctypes

from pex.arch.x86_64.machine import SYSCALL_SIZE

_FIELDS = (
    "r15 r14 r13 r12 rbp rbx r11 arg3 arg5 arg4 result rcx arg2 arg1 arg0 syscall "
    "pc cs flags sp ss thread_pointer gs_base ds es fs gs"
)
_FUNCTION_ARGUMENTS = ("arg0", "arg1", "arg2", "rcx", "arg4", "arg5")
_DIRECTION_FLAG = 0x400


class Registers(ctypes.Structure):
    """Shared code uses `pc`, `sp`, `flags` and `thread_pointer`, and a system call's `arg0` to `arg5` and `result`.

    `syscall` is the number of the call that the thread is in, or -1."""

    _fields_ = tuple((name, ctypes.c_int64) for name in _FIELDS.split())

    def changed(self, **values: int) -> "Registers":
        copy = Registers.from_buffer_copy(self)
        for name, value in values.items():
            setattr(copy, name, value)
        return copy

    def before_syscall(self, number: int, pc: int) -> "Registers":
        """The registers of a thread that is about to make this call, with the instruction at `pc`."""
        return self.changed(syscall=-1, pc=pc, result=number)

    def within_syscall(self, result: int) -> "Registers":
        """The reverse of `before_syscall`: the thread has entered the call, which now gives this result."""
        return self.changed(syscall=self.result, pc=self.pc + SYSCALL_SIZE, result=result)

    def calling(self, function: int, arguments: tuple[int, ...]) -> "Registers":
        """The registers at the entry of a function, but for its stack and return address."""
        passed = dict(zip(_FUNCTION_ARGUMENTS, arguments, strict=False))
        return self.changed(pc=function, syscall=-1, result=0, flags=self.flags & ~_DIRECTION_FLAG, **passed)
