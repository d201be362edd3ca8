"""The kernel's signal frames on x86-64: making one, and finding those on a stack."""

import struct
from collections.abc import Iterator

from pex.arch.x86_64.registers import Registers

SIGRETURN_CODE = b"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
"""The C library's way back from a handler: mov $15, %rax; syscall"""

_SAVED = "arg4 arg5 arg3 r11 r12 r13 r14 r15 arg0 arg1 rbp rbx arg2 result rcx sp pc flags"
_FRAME_SIZE = 448
_CODE_SEGMENT = b"\x33\0\0\0\0\0"
"""cs, gs and fs, as the kernel saves them in a `struct sigcontext`."""
_AROUND, _SEGMENT_AT = struct.Struct("<QQ8x8x32xQ"), 24
"""From rsp and rip, past the flags, the segments and the fault, to the address of the floating-point state."""
_LARGEST_FRAME = 1024


def make(saved: Registers, vectors: bytes, blocked: int, sigreturn: int, top: int) -> tuple[int, bytes]:
    """The address and the bytes of a `struct rt_sigframe` below `top` that restores these registers and this mask."""
    has_extended_state_and_stack_segment = 7
    state = _as_in_signal_frame(vectors)
    state_at = (top - len(state)) // 64 * 64
    # The kernel ignores an alternate stack whose flags make no sense, so the thread keeps the one it has.
    frame = struct.pack("<6Q", sigreturn, has_extended_state_and_stack_segment, 0, 0, 0x7F, 0)
    frame += struct.pack("<18q", *(getattr(saved, name) for name in _SAVED.split()))
    frame += struct.pack("<4H32xQ64xQ", saved.cs, 0, 0, saved.ss, state_at, blocked)
    return state_at - _FRAME_SIZE - 8, frame.ljust(_FRAME_SIZE + 8, b"\0") + state


def most_bytes(vectors: bytes) -> int:
    """What `make` takes of a stack at its worst alignment."""
    return len(_as_in_signal_frame(vectors)) + 64 + _FRAME_SIZE + 8


def as_handler(entry: Registers, frame_at: int) -> Registers:
    """Gives a function's entry the stack and the return address of a handler with this frame."""
    return entry.changed(sp=frame_at)


def is_returning_from(registers: Registers, frame_at: int) -> bool:
    """Whether a thread that has entered rt_sigreturn is about to use this frame."""
    return bool(registers.sp == frame_at + 8)


def find(stack: bytes, address: int) -> Iterator[tuple[int, int]]:
    """The stack pointer and the program counter that each frame holds, in a copy of the stack from `address` up."""
    found = _SEGMENT_AT - 1
    while 0 <= (found := stack.find(_CODE_SEGMENT, found + 1)) <= len(stack) - _AROUND.size + _SEGMENT_AT:
        sp, pc, state_at = _AROUND.unpack_from(stack, found - _SEGMENT_AT)
        if 0 < state_at - (address + found) < _LARGEST_FRAME:
            yield sp, pc


def _as_in_signal_frame(state: bytes) -> bytes:
    """Adds the size and the two marks that the kernel wants. Matrix registers count only if the thread uses them."""
    software_bytes, matrix_registers, size_without_them = 464, 3 << 17, 2696
    (features,) = struct.unpack_from("<Q", state, software_bytes)
    (in_use,) = struct.unpack_from("<Q", state, 512)
    if not in_use & matrix_registers:
        state, features = state[:size_without_them], features & ~matrix_registers
    description = struct.pack("<IIQI28x", 0x46505853, len(state) + 4, features, len(state))
    return state[:software_bytes] + description + state[512:] + struct.pack("<I", 0x46505845)
