"""Having a stopped thread call a function, and giving it back as it was.

The function returns into the C library's `sigreturn`, with a signal frame on the stack that holds the thread's whole
state. We catch it there and restore it exactly. If we have been killed meanwhile, it restores itself.
"""

import struct

from pex.process.attach.interrupted_calls import GETPID, RT_SIGRETURN, as_restarted
from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import Registers, Tracee

SIGRETURN_CODE = b"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
"""mov $15, %rax; syscall"""

_RED_ZONE = 128
_DIRECTION_FLAG = 0x400
_FRAME_REGISTERS = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip eflags"
_FRAME_SIZE = 448
_ARGUMENTS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
_ALL_SIGNALS = 2**64 - 1


def call(tracee: Tracee, memory: Memory, sigreturn: int, function: int, *arguments: int) -> int:
    """Returns the result of the last system call that the function made. Signals wait until it is over."""
    before, state, blocked = tracee.registers(), tracee.extended_state(), tracee.blocked_signals()
    saved_state = _as_in_signal_frame(state)
    state_at = (before.rsp - _RED_ZONE - len(saved_state)) // 64 * 64
    frame_at = state_at - _FRAME_SIZE - 8
    frame = _signal_frame(sigreturn, as_restarted(before), blocked, state_at)
    memory.write(frame_at, frame.ljust(state_at - frame_at, b"\0") + saved_state)

    calling = before.changed(rip=function, rsp=frame_at, orig_rax=-1, rax=0, eflags=before.eflags & ~_DIRECTION_FLAG)
    tracee.set_registers(calling.changed(**dict(zip(_ARGUMENTS, arguments, strict=False))))
    tracee.block_signals(_ALL_SIGNALS)
    result = 0
    while True:
        tracee.run_to_system_call()
        now = tracee.registers()
        if now.orig_rax == RT_SIGRETURN and now.rsp == frame_at + 8:
            break
        result = now.rax

    # The order leaves it able to go on correctly after each step. The sigreturn gives way to a harmless call, since a
    # seccomp filter would be asked about no call at all too, and might answer by killing the job.
    tracee.set_registers(now.changed(orig_rax=GETPID, rip=sigreturn))
    tracee.interrupt(is_stopped=True)
    tracee.set_extended_state(state)
    tracee.block_signals(blocked)
    tracee.set_registers(before)
    return result


def _signal_frame(sigreturn: int, registers: Registers, blocked: int, state_at: int) -> bytes:
    """The kernel's `struct rt_sigframe`."""
    has_extended_state_and_stack_segment = 7
    # The kernel ignores an alternate stack whose flags make no sense, so the thread keeps the one it has.
    header = struct.pack("<QQQQQQ", sigreturn, has_extended_state_and_stack_segment, 0, 0, 0x7F, 0)
    general = struct.pack("<18q", *(getattr(registers, name) for name in _FRAME_REGISTERS.split()))
    return header + general + struct.pack("<4H32xQ64xQ", registers.cs, 0, 0, registers.ss, state_at, blocked)


def _as_in_signal_frame(state: bytes) -> bytes:
    """The kernel wants the size and two marks in it. Matrix registers count only for a thread that uses them."""
    software_bytes, matrix_registers, size_without_them = 464, 3 << 17, 2696
    (features,) = struct.unpack_from("<Q", state, software_bytes)
    (in_use,) = struct.unpack_from("<Q", state, 512)
    if not in_use & matrix_registers:
        state, features = state[:size_without_them], features & ~matrix_registers
    description = struct.pack("<IIQI28x", 0x46505853, len(state) + 4, features, len(state))
    return state[:software_bytes] + description + state[512:] + struct.pack("<I", 0x46505845)
