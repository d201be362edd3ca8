"""Having a stopped thread call a function, and giving it back as it was.

The function returns into the C library's `sigreturn`, with a signal frame on the stack that holds the thread's whole
state. We catch it there and restore it exactly. If we have been killed meanwhile, it restores itself.
"""

from pex.arch.current import machine, signal_frames, syscalls
from pex.process.attach.interrupted_calls import as_restarted
from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import Tracee
from pex.process.attach.stack_room import find_room
from pex.process.attach.target import CannotEnter

_ALL_SIGNALS = 2**64 - 1
SHALLOW, DEEP = 1536, 36 * 1024
"""The stack that a function may take: one that makes a system call or goes on to the agent's stack, and any other."""
SCRATCH_SIZE = 32
"""So many bytes below the thread's red zone are left to the caller."""


def has_stack_room(tracee: Tracee, memory: Memory, depth: int) -> bool:
    return _room(tracee, memory, depth) is not None


def _room(tracee: Tracee, memory: Memory, depth: int) -> range | None:
    registers = tracee.registers()
    size = machine.RED_ZONE + SCRATCH_SIZE + signal_frames.most_bytes(tracee.vector_registers()) + depth
    if (top := find_room(tracee.tid, registers, memory, size)) is None:
        memory.refresh()
        top = find_room(tracee.tid, registers, memory, size)
    return None if top is None else range(top - size, top)


def call(tracee: Tracee, memory: Memory, sigreturn: int, function: int, *arguments: int, depth: int = SHALLOW) -> int:
    """Returns the result of the last system call that the function made. Signals wait until it is over."""
    before, state, blocked = tracee.registers(), tracee.vector_registers(), tracee.blocked_signals()
    if (room := _room(tracee, memory, depth)) is None:
        raise CannotEnter("has too little stack left for a call.")
    top = room.stop - machine.RED_ZONE - SCRATCH_SIZE
    frame_at, frame = signal_frames.make(as_restarted(before), state, blocked, sigreturn, top)
    memory.write(frame_at, frame)
    tracee.set_registers(signal_frames.as_handler(before.calling(function, arguments), frame_at))
    tracee.block_signals(_ALL_SIGNALS)
    result = 0
    while True:
        tracee.run_to_system_call()
        now = tracee.registers()
        if now.syscall == syscalls.NUMBERS["rt_sigreturn"] and signal_frames.is_returning_from(now, frame_at):
            break
        result = now.result

    # After each of these steps the thread could go on correctly. The sigreturn gives way to a harmless call, since a
    # seccomp filter would be asked about no call at all too, and might answer by killing the job.
    tracee.set_registers(now.changed(syscall=syscalls.NUMBERS["getpid"], pc=sigreturn))
    tracee.interrupt(is_stopped=True)
    tracee.set_vector_registers(state)
    tracee.block_signals(blocked)
    tracee.set_registers(before)
    if room.stop != before.sp:
        memory.write(room.start, bytes(len(room)))
    return result
