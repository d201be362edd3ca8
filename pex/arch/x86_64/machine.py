"""How the kernel, ELF and glibc name x86-64 and its features, and the sizes that shared code needs."""

import struct

TITLE = "x86-64"
ELF_MACHINE = 62
LOADER = "ld-linux-x86-64.so.2"
CYCLE_CLOCK_SOURCE = "tsc"
"""The kernel's clock source, if it trusts the cycle counter."""
SHADOW_STACK_FIELD, SHADOW_STACK_WORD = "x86_Thread_features", "shstk"
"""A field of /proc/PID/status, and the word that it holds if the process has a shadow stack."""
RED_ZONE = 128
"""The bytes below the stack pointer that a function may use."""
VECTOR_REGISTER_SET = 0x202
"""NT_X86_XSTATE: the floating-point and vector registers, as XSAVE lays them out."""
SYSCALL_SIZE = 2
"""The size of the instruction that makes a system call."""
JUMP_SIZE = 5
"""The size of the jump that a patch point takes."""


def jump_target(code: bytes, address: int) -> int | None:
    """Where the JUMP_SIZE bytes of `code` at `address` lead, if they are a direct jump."""
    opcode, distance = struct.unpack("<Bi", code)
    return address + JUMP_SIZE + distance if opcode == 0xE9 else None
