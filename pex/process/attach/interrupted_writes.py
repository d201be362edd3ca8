"""Stopping a thread cuts a blocked write short. The thread is sent on through the stub, which transfers the rest."""

import struct
from functools import partial

from pex.arch.current import machine, syscalls
from pex.process.attach import interrupted_calls
from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import Registers

_MOST_PIECES = 1024
_MESSAGE = "QQQQQQQ"
"""struct msghdr: the address and its size, the pieces and their count, the control data and its size, the flags."""


def was_cut_short(registers: Registers, memory: Memory) -> bool:
    return 0 < int(registers.result) < _size_asked(registers, memory)


def _size_asked(registers: Registers, memory: Memory) -> int:
    """0 for any other system call, and for one that has transferred nothing."""
    call = syscalls.name_of(registers.syscall) if registers.result > 0 else None
    waits_for_all = partial(interrupted_calls.waits_for_all, memory.pid, registers.arg0)
    if call in ("write", "sendto") or (call == "recvfrom" and waits_for_all(registers.arg3)):
        return int(registers.arg2)
    if call == "sendfile":
        return int(registers.arg3)
    # A thread can enter recvmsg just as it is stopped. Control data may be what has ended that call.
    is_receive = call == "recvmsg" and waits_for_all(registers.arg2) and not memory.unpack(_MESSAGE, registers.arg1)[4]
    if call in ("writev", "sendmsg") or is_receive or (call == "pwritev2" and registers.arg3 == -1):
        return sum(size for _, size in _pieces(registers, memory))
    return 0


def _pieces(registers: Registers, memory: Memory) -> list[tuple[int, int]]:
    is_message = syscalls.name_of(registers.syscall).endswith("msg")
    address, count = memory.unpack(_MESSAGE, registers.arg1)[2:4] if is_message else (registers.arg1, registers.arg2)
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
    call, done = syscalls.name_of(registers.syscall), registers.result
    top = (registers.sp - machine.RED_ZONE) // 16 * 16

    def push(data: bytes) -> int:
        nonlocal top
        top -= len(data)
        memory.write(top, data)
        return int(top)

    if call == "sendfile":
        changes = {"arg3": registers.arg3 - done}
    elif call in ("write", "sendto", "recvfrom"):
        changes = {"arg1": registers.arg1 + done, "arg2": registers.arg2 - done}
    else:
        rest = _rest_of(_pieces(registers, memory), done)
        changes = {"arg1": push(b"".join(rest)), "arg2": len(rest)}
        if call.endswith("msg"):  # The address and the control data went with the first part.
            changes = {"arg1": push(struct.pack("<" + _MESSAGE, 0, 0, changes["arg1"], len(rest), 0, 0, 0))}
    kept = (done, registers.arg1, registers.arg2, registers.arg3, registers.pc, registers.sp)
    return registers.before_syscall(registers.syscall, finish).changed(sp=push(struct.pack("<6q", *kept)), **changes)
