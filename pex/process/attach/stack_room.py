"""Where a stopped thread has stack to spare for a call of ours.

A mapping does not tell where a stack ends: those of threads, coroutines and signals may be cut out of the heap.
"""

from array import array
from contextlib import suppress
from itertools import pairwise

from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import Registers

_DESCRIPTOR_SIZE = 2048
"""This much of the C library's descriptor of a thread takes in the start and the size of its stack."""
_LARGEST_GUARD, _LARGEST_STACK = 2**20, 2**36


def find_room(tid: int, registers: Registers, memory: Memory, size: int) -> int | None:
    """The top of `size` bytes that the thread does not use: its stack pointer, or failing that a place on the stack
    that it has left for another. There the bytes must be zero, which shows that it has never been that deep."""
    sp: int = registers.sp
    home = _thread_stack(registers.thread_pointer, memory)
    first = next((range(each.start, each.end) for each in memory.mappings if each.path == "[stack]"), range(0))
    if sp in first or (tid == memory.pid and not home):
        home = first
    if sp in home:
        return sp if sp - home.start >= size else None
    if sp - _guarded_start(sp, memory) >= size:
        return sp
    is_unused = len(home) >= size and memory.read(home.start, size) == bytes(size)
    return home.start + size if is_unused else None


def _thread_stack(thread_pointer: int, memory: Memory) -> range:
    """The descriptor lies at the top of the block that it names, but for the first thread's, which names none."""
    with suppress(OSError):
        for start, size in pairwise(array("Q", memory.read(thread_pointer, _DESCRIPTOR_SIZE))):
            is_block = start and size < _LARGEST_STACK and 0 < start + size - thread_pointer < 4 * _DESCRIPTOR_SIZE
            if is_block and start < thread_pointer and (mapping := memory.mapping_at(thread_pointer)):
                return range(max(start, mapping.start), thread_pointer)
    return range(0)


def _guarded_start(sp: int, memory: Memory) -> int:
    """The start of the mapping, if a guard lies below it. Otherwise nothing below `sp` is known to be free."""
    stack = memory.mapping_at(sp)
    guard = memory.mapping_at(stack.start - 1) if stack and not stack.path else None
    if guard and not guard.path and guard.permissions == "---p" and guard.end - guard.start <= _LARGEST_GUARD:
        return guard.end
    return sp
