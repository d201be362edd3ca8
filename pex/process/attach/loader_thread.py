"""A small stack and a shared malloc arena for the thread that loads the agent. See abi/thread_start.h."""

import mmap
import os
from array import array
from collections.abc import Callable
from contextlib import suppress

from pex.abi.thread_start import ARENA_LAST_BIN, THREAD_STACK_SIZE, ThreadStart
from pex.process.attach.memory import Memory
from pex.process.attach.target import CannotEnter, Target

_PAGE = 4096
_ANONYMOUS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
_MAP_FIXED, _MAP_STACK = 0x10, 0x20000
_HEAP_SIZE = 2**26
"""An arena other than the main one lies at the start of a heap, which is aligned to this."""
_MOST_TLS = 2**30

Call = Callable[..., int]
"""Has the borrowed thread call the function at an address, with arguments."""


def allocate(call: Call, target: Target, size: int, protection: int, *, at: int = 0, flags: int = 0) -> int:
    flags |= _ANONYMOUS | (_MAP_FIXED if at else 0)
    if (result := call(target.functions["mmap"], at, size, protection, flags, -1, 0)) <= 0:
        raise CannotEnter(f"could not map memory for the agent's loader: {os.strerror(-result)}.")
    return result


def prepare(call: Call, memory: Memory, target: Target, thread_pointer: int, request: int) -> int:
    """Returns the address of a `ThreadStart`. The page at `request` is used as scratch space."""
    call(target.functions["_dl_get_tls_static_info"], request + _PAGE - 16, request + _PAGE - 8)
    tls_size, alignment = (min(number, _MOST_TLS) for number in memory.unpack("QQ", request + _PAGE - 16))
    if not (arenas := _arenas(memory, target, thread_pointer, tls_size)):
        call(target.functions["mallopt"], 0, 0)  # This sets no option, but does set malloc up if the job has not.
        arenas = _arenas(memory, target, thread_pointer, tls_size)

    stack_size = THREAD_STACK_SIZE + -(-(tls_size + alignment) // _PAGE) * _PAGE
    start = ThreadStart(mapping_size=stack_size + 2 * _PAGE, argument=request)
    start.mapping = allocate(call, target, start.mapping_size, mmap.PROT_READ | mmap.PROT_WRITE, flags=_MAP_STACK)
    allocate(call, target, _PAGE, 0, at=start.mapping)
    if len(arenas) == 1:
        [(start.arena_slot, start.arena)] = arenas.items()
    if target.single_threaded_flag:
        start.was_single_threaded = memory.read(target.single_threaded_flag, 1) != b"\0"
    address: int = start.mapping + start.mapping_size - _PAGE
    memory.write(address, bytes(start))
    call(target.functions["pthread_attr_init"], address + ThreadStart.attributes.offset)
    stack = start.mapping + _PAGE
    call(target.functions["pthread_attr_setstack"], address + ThreadStart.attributes.offset, stack, stack_size)
    return address


def _arenas(memory: Memory, target: Target, thread_pointer: int, tls_size: int) -> dict[int, int]:
    """The thread's variables that point to an arena, by their offset from its thread pointer. They lie below that."""
    if (mapping := memory.mapping_at(thread_pointer - 1)) is None:
        return {}
    size = min(tls_size, thread_pointer - mapping.start) // 8 * 8
    words = array("Q", memory.read(thread_pointer - size, size))
    candidates = {word for word in set(words) if word % _HEAP_SIZE < _PAGE or word in target.libc}
    return {8 * words.index(word) - size: word for word in candidates if _is_arena(memory, word)}


def _is_arena(memory: Memory, address: int) -> bool:
    ring = address + ARENA_LAST_BIN - 16
    with suppress(OSError):
        forward, back, beyond = memory.unpack("3Q", address + ARENA_LAST_BIN)
        return forward == back == ring and beyond != ring + 16
    return False
