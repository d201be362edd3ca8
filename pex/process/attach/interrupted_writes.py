"""Stopping a thread cuts a blocked write short. It is sent on through the stub, which transfers the rest."""

import struct

from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import Registers

WRITE, WRITEV, SENDFILE, SENDTO, RECVFROM, SENDMSG, SPLICE, SENDMMSG, PWRITEV2 = 1, 20, 40, 44, 45, 46, 275, 307, 328
UNFINISHABLE = (SPLICE, SENDMMSG)
"""A thread that sleeps in one of these is left alone."""

_MSG_PEEK, _MSG_WAITALL = 0x2, 0x100
_MOST_PIECES = 1024
_RED_ZONE = 128
_MESSAGE = "QQQQQQQ"
"""struct msghdr: the address and its size, the pieces and their count, the control data and its size, the flags."""


def was_cut_short(registers: Registers, memory: Memory) -> bool:
    return 0 < int(registers.rax) < _size_asked(registers, memory)


def _size_asked(registers: Registers, memory: Memory) -> int:
    """0 for any other system call, and for one that has transferred nothing."""
    call = registers.orig_rax if registers.rax > 0 else None
    if call in (WRITE, SENDTO) or (call == RECVFROM and registers.r10 & (_MSG_WAITALL | _MSG_PEEK) == _MSG_WAITALL):
        return int(registers.rdx)
    if call == SENDFILE:
        return int(registers.r10)
    if call in (WRITEV, SENDMSG) or (call == PWRITEV2 and registers.r10 == -1):
        return sum(size for _, size in _pieces(registers, memory))
    return 0


def _pieces(registers: Registers, memory: Memory) -> list[tuple[int, int]]:
    is_message = registers.orig_rax == SENDMSG
    address, count = memory.unpack(_MESSAGE, registers.rsi)[2:4] if is_message else (registers.rsi, registers.rdx)
    return list(struct.iter_unpack("<QQ", memory.read(address, 16 * min(count % 2**32, _MOST_PIECES))))


def _rest_of(pieces: list[tuple[int, int]], done: int) -> list[bytes]:
    rest = []
    for address, size in pieces:
        if done < size:
            rest.append(struct.pack("<QQ", address + done, size - done))
        done = max(0, done - size)
    return rest


def going_on(registers: Registers, memory: Memory, finish: int) -> Registers:
    """The registers for the rest of the transfer. What `finish` needs is put on the stack: see attach_stub.c."""
    call, done, top = registers.orig_rax, registers.rax, (registers.rsp - _RED_ZONE) // 16 * 16

    def push(data: bytes) -> int:
        nonlocal top
        top -= len(data)
        memory.write(top, data)
        return int(top)

    if call == SENDFILE:
        changes = {"r10": registers.r10 - done}
    elif call in (WRITE, SENDTO, RECVFROM):
        changes = {"rsi": registers.rsi + done, "rdx": registers.rdx - done}
    else:
        rest = _rest_of(_pieces(registers, memory), done)
        changes = {"rsi": push(b"".join(rest)), "rdx": len(rest)}
        if call == SENDMSG:  # The address and the control data went with the first part.
            changes = {"rsi": push(struct.pack("<" + _MESSAGE, 0, 0, changes["rsi"], len(rest), 0, 0, 0))}
    kept = (done, registers.rsi, registers.rdx, registers.r10, registers.rip, registers.rsp)
    return registers.changed(rip=finish, rsp=push(struct.pack("<6q", *kept)), rax=call, orig_rax=-1, **changes)
