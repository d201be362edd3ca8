"""The x86-64 jumps and calls that lead to hooks."""

from collections.abc import Container, Iterator

from pex.arch.machine_code import Function
from pex.arch.patches import Moved
from pex.arch.x86_64.decoding import instructions_of
from pex.arch.x86_64.machine import JUMP_SIZE

JUMP, TRAP = b"\xe9", b"\xcc"
_CALL, _JUMP_THROUGH_SLOT, _CALL_THROUGH_SLOT = b"\xe8", b"\xff\x25", b"\xff\x15"


def jump_through(slot: int) -> Moved:
    return Moved().refer(_JUMP_THROUGH_SLOT, slot)


def redirected(use: bytes) -> bytes:
    """The opcode of an instruction that takes the place of a use of an import, and reaches its hook directly."""
    if use[-6:-4] == _JUMP_THROUGH_SLOT:
        return JUMP
    if use[-6:-4] == _CALL_THROUGH_SLOT:
        return b"\x67" * (len(use) - JUMP_SIZE) + _CALL  # A harmless prefix keeps the return address the same.
    return bytes([use[0], 0x8D, use[2]])  # mov becomes lea.


def branches_to(targets: Container[int], function: Function) -> Iterator[tuple[int, int, bytes]]:
    """The address, target and code of each of a function's calls and jumps that can be given another target."""
    for each in instructions_of(function):
        if each.target in targets:
            code = function.code(each.size, each.address - function.address)
            if code.startswith((JUMP, _CALL)):
                yield each.address, each.target, code
