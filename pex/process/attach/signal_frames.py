"""Finding where a stopped thread will go on when its signal handlers return."""

import struct

from pex.process.attach.memory import Memory

_CODE_SEGMENT = b"\x33\0\0\0\0\0"
"""cs, gs and fs, as the kernel saves them in a `struct sigcontext`."""
_AROUND, _SEGMENT_AT = struct.Struct("<QQ8x8x32xQ"), 24
"""From rsp and rip, past the flags, the segments and the fault, to the address of the floating-point state."""
_LARGEST_FRAME = 1024
_DEEPEST_STACK = 2**26


def interrupted_places(memory: Memory, stack_pointer: int) -> list[int]:
    """It may take in a handler that has returned, if its frame is still there in a buffer that was never written."""
    places: list[int] = []
    searched: list[range] = []
    waiting = [stack_pointer]
    while waiting:
        start = waiting.pop()
        if (stack := memory.mapping_at(start)) is None or any(start in span for span in searched):
            continue
        searched.append(range(start, min(stack.end, start + _DEEPEST_STACK)))
        data, found = memory.read(start, len(searched[-1])), _SEGMENT_AT - 1
        while 0 <= (found := data.find(_CODE_SEGMENT, found + 1)) <= len(data) - _AROUND.size + _SEGMENT_AT:
            outer_stack, place, state = _AROUND.unpack_from(data, found - _SEGMENT_AT)
            if 0 < state - (start + found) < _LARGEST_FRAME:
                places.append(place)
                waiting.append(outer_stack)  # The handler may run on a stack of its own.
    return places
