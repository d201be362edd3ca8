"""Patching and visiting the threads of a running job, for its native hooks. Call these through tracer_task.py."""

import ctypes
import os
import time
from contextlib import suppress
from functools import partial

from pex.abi.libraries import recorder_library
from pex.abi.requests import Patch
from pex.process.attach import interrupted_calls
from pex.process.attach.inject import let_go, see_transfer_through, stop_thread, stopped_alone
from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import Tracee
from pex.process.attach.remote_call import SHALLOW, call, has_stack_room
from pex.process.attach.target import NotNow, Target, examine
from pex.process.procfs import status_field

_PATIENCE_S = 5.0
_VISIT_TRIES = 5
_PATIENCE_WITH_FRAGILE_S = 0.05
_PATCHES_IN_STOP = 20_000
"""This keeps each stop of the job to some tens of milliseconds."""
_PATCH_SIZE = ctypes.sizeof(Patch)


def write_patches(memory: Memory, patches: bytes) -> None:
    """Writes with all threads stopped. A patch that a thread is half-way through has to wait for another stop."""
    deadline = time.monotonic() + _PATIENCE_S
    target = examined(memory, deadline)
    while patches:
        some, patches = patches[: _PATCHES_IN_STOP * _PATCH_SIZE], patches[_PATCHES_IN_STOP * _PATCH_SIZE :]
        stopped = stop_all(memory, target, needs_stillness=True)
        left = _write(memory, some, {tracee.registers().pc for tracee in stopped})
        let_go(stopped, memory.pid)
        if len(left) < len(some):
            deadline = time.monotonic() + _PATIENCE_S
        if patches := patches + left:
            if time.monotonic() > deadline:
                raise NotNow("stays where it cannot be patched")
            time.sleep(0.001)


def visit_sleepers(memory: Memory, function: int) -> None:
    """Has each thread call a function of the agent's, as one that sleeps or loops may meet no hook for long.

    The function gets the number and the first arguments of the system call that the thread is in, or -1.
    """
    target = examined(memory, time.monotonic() + _PATIENCE_S)
    # A thread counts from its visit, so those that are using CPU time go first.
    waiting = sorted(_threads(memory.pid), key=partial(_is_asleep, memory.pid))
    for _ in range(_VISIT_TRIES):
        if not (waiting := [tid for tid in waiting if not _visit(memory, target, tid, function)]):
            break
        time.sleep(0.001)


def _is_asleep(pid: int, tid: int) -> bool:
    return interrupted_calls.blocked_in(pid, tid) not in (None, -1)


def _visit(memory: Memory, target: Target, tid: int, function: int) -> bool:
    """False if the visit is to be tried again: the thread is running in the C library, the agent or generated code."""
    was_asleep = _is_asleep(memory.pid, tid)
    with suppress(ProcessLookupError, PermissionError), stopped_alone(memory, target, tid, holds_busy=False) as tracee:
        see_transfer_through(tracee, memory, target)
        registers = tracee.registers()
        code = memory.mapping_at(registers.pc)
        is_ready = (was_asleep and registers.syscall >= 0) or (
            code is not None
            and code.path.startswith("/")
            and not code.start <= function < code.end
            and not any(registers.pc in unsafe for unsafe in target.unsafe_code)
        )
        if is_ready and has_stack_room(tracee, memory, SHALLOW):
            system_call = registers.arg0, registers.arg1, registers.arg2, registers.arg3, registers.arg4
            call(tracee, memory, target.sigreturn, function, registers.syscall, *system_call)
        return is_ready
    return True


def examined(memory: Memory, deadline: float) -> Target:
    while True:
        try:
            return examine(memory)
        except NotNow:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.001)
            memory.refresh()


def _threads(pid: int) -> list[int]:
    return [int(tid) for tid in os.listdir(f"/proc/{pid}/task")]


def _sound_sleepers(pid: int) -> set[int]:
    """The threads that stay asleep in a fragile call for a while, and so are unlikely to wake in the next moment."""
    switches = partial(status_field, name="voluntary_ctxt_switches")
    before = {tid: switches(tid) for tid in _threads(pid) if interrupted_calls.is_fragile(pid, tid)}
    time.sleep(_PATIENCE_WITH_FRAGILE_S if before else 0)
    return {tid for tid, count in before.items() if switches(tid) == count}


def stop_all(memory: Memory, target: Target, *, needs_stillness: bool = False) -> list[Tracee]:
    """Stops threads until there are no more, since a thread may start another before it is stopped.

    One in a fragile call is left alone. With `needs_stillness` that holds only if it sleeps soundly. Any other gets a
    while to leave its call, and is then stopped in it, which does less harm than running half-written code.
    The first thread stops last and goes on first, so that the kernel still prefers it for signals."""
    sound = _sound_sleepers(memory.pid) if needs_stillness else set()
    deadline = time.monotonic() + _PATIENCE_WITH_FRAGILE_S
    stopped: dict[int, Tracee | None] = {}
    try:
        while waiting := [tid for tid in _threads(memory.pid) if tid not in stopped]:
            for tid in sorted(waiting, key=lambda tid: tid == memory.pid):
                stopped[tid] = None
                if (tid in sound or not needs_stillness) and interrupted_calls.is_fragile(memory.pid, tid):
                    continue
                while needs_stillness and time.monotonic() < deadline and interrupted_calls.is_fragile(memory.pid, tid):
                    os.sched_yield()
                with suppress(ProcessLookupError):
                    stopped[tid] = tracee = stop_thread(memory, target, tid)
                    see_transfer_through(tracee, memory, target)
    except (NotNow, TimeoutError):  # Left to the kernel, their waits would start again.
        let_go([each for each in stopped.values() if each and each.tid != tid], memory.pid)
        raise
    return sorted(filter(None, stopped.values()), key=lambda tracee: tracee.tid != memory.pid)


def _write(memory: Memory, patches: bytes, places: set[int]) -> bytes:
    """Returns the patches that had to be left, because a thread is at one of these places inside them."""
    left, size = ctypes.create_string_buffer(len(patches)), ctypes.c_size_t
    addresses = (ctypes.c_uint64 * len(places))(*places)
    count = recorder_library().pex_write_patches(
        memory.descriptor, patches, size(len(patches) // _PATCH_SIZE), addresses, size(len(places)), left
    )
    if count < 0:
        raise ProcessLookupError(f"cannot write the memory of process {memory.pid}")
    return left.raw[: count * _PATCH_SIZE]
