"""Starting the thread that loads the agent, from one of the job's own that is borrowed for a moment.

The thread is stopped where it holds no lock of the heap or the loader. It then resumes any blocked system call, and
restores itself if pex is killed meanwhile. On a coroutine's or a signal stack of unknown size, it makes these calls on
the unused end of its own stack: see stack_room.py.
"""

import ctypes
import mmap
import os
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial

from pex.abi.attach import AttachRequest
from pex.arch.current import machine, syscalls
from pex.process.agent import AGENT
from pex.process.attach import interrupted_calls, interrupted_writes, loader_thread, seccomp, time_limits
from pex.process.attach.memory import Memory
from pex.process.attach.ptrace import JobIsStopped, Registers, Tracee
from pex.process.attach.remote_call import DEEP, SCRATCH_SIZE, SHALLOW, call, has_stack_room
from pex.process.attach.sleep_clock import read_sleep
from pex.process.attach.target import CannotEnter, NotNow, Target, no_permission
from pex.process.procfs import status_field

_PAGE = 4096
_FUTEX_WAIT_BITSET = 9
_MOST_NAPS_OF_FORK = 1000
_SEIZE_TRIES, _HOLD_TRIES = 3, 3
_PATIENCE_WITH_FIRST_S = 0.05


@cache
def _stub() -> bytes:
    """See attach_stub.c. In the job the stub has a page and its request the next, which later sessions reuse."""
    return time_limits.code("pex_stub") + time_limits.code()


def _find_stub(memory: Memory) -> int | None:
    for mapping in memory.mappings:
        if not mapping.path and mapping.permissions == "r-xp" and memory.read(mapping.start, len(_stub())) == _stub():
            return mapping.start
    return None


def last_request(memory: Memory) -> AttachRequest | None:
    stub = _find_stub(memory)
    return AttachRequest.from_buffer_copy(memory.read(stub + _PAGE, ctypes.sizeof(AttachRequest))) if stub else None


def inject(memory: Memory, target: Target, library: bytes, site: bytes, deadline: float) -> None:
    """Call this in a process that then ends: a thread that never stopped cannot be let go in any other way."""
    for tid in seccomp.sandboxed_threads(memory.pid):
        if interrupted_calls.is_fragile(memory.pid, tid):
            raise NotNow("stays where it cannot be interrupted safely")
        see_transfer_through(tracee := stop_thread(memory, target, tid, checks_filters=True), memory, target)
        tracee.detach()
    request = AttachRequest(entry=b"pex_attach", library=library, site=site)
    request.fork_delay = 0 if memory.objects_named(AGENT.name) else _MOST_NAPS_OF_FORK
    for name, address in target.functions.items():
        if hasattr(request, name.lstrip("_")):
            setattr(request, name.lstrip("_"), address)
    while True:
        for tid in _threads_by_preference(memory.pid):
            with suppress(ProcessLookupError):
                if _try_thread(memory, target, tid, request):
                    return
        if time.monotonic() > deadline:
            raise NotNow("stays where it cannot be interrupted safely")
        time.sleep(0.0002)


def _threads_by_preference(pid: int) -> list[int]:
    calls = {tid: interrupted_calls.blocked_in(pid, tid) for tid in map(int, os.listdir(f"/proc/{pid}/task"))}
    usable = [tid for tid in calls if not interrupted_calls.is_fragile(pid, tid)]
    # Starting a thread calls malloc, which would make an arena for a thread that has none, and the first has one. Next
    # best is one that sleeps in a call that restarts exactly: nothing is waiting for its work.
    return sorted(usable, key=lambda tid: (tid != pid, calls[tid] in time_limits.CALLS, calls[tid] is None))


def _seize(pid: int, tid: int) -> Tracee:
    """The kernel gives one error for three causes, and another tracer may have left by the time that we look."""
    for _ in range(_SEIZE_TRIES):
        with suppress(PermissionError):
            return Tracee(tid)
        if (state := status_field(tid, "State")[:1]) in ([], ["Z"], ["X"]):
            raise ProcessLookupError(f"thread {tid} is in state {state}")
        if (tracer := status_field(tid, "TracerPid")) != ["0"]:
            raise NotNow(f"is being traced by process {''.join(tracer)}")
        time.sleep(0.001)
    raise no_permission(pid)


def stop_thread(memory: Memory, target: Target, tid: int, *, checks_filters: bool = False) -> Tracee:
    """A system call that the stop would have made fail is set to go on, up to the end of its time limit."""
    pid = memory.pid
    sleep = read_sleep(pid, tid) if interrupted_calls.blocked_in(pid, tid) in time_limits.CALLS else None
    try:
        tracee = _seize(pid, tid)
        tracee.interrupt()
    except JobIsStopped:
        raise NotNow("is stopped") from None
    registers, wait = time_limits.taken_back(tracee.registers(), memory) or (tracee.registers(), None)
    tracee.set_registers(registers := interrupted_calls.without_failure(registers))
    if checks_filters:  # From here on the thread may make system calls of ours.
        seccomp.check_filters(tracee)
    is_transfer = interrupted_writes.was_cut_short(registers, memory)
    if (is_transfer or time_limits.is_unfinished(registers)) and has_stack_room(tracee, memory, SHALLOW):
        with suppress(FileNotFoundError, CannotEnter):  # The socket has been closed, or there is no room for the stub.
            if is_transfer or not wait:  # Progress may have started the limit again.
                option = partial(_socket_option, tracee, memory, target)
                wait = time_limits.interrupted_wait(registers, memory, sleep, option)
            if wait:
                finish = _wait_code_address(tracee, memory, target)
                tracee.resume_wait = partial(_resume_wait, tracee, memory, target, wait, finish)
    return tracee


def _socket_option(tracee: Tracee, memory: Memory, target: Target, name: int) -> tuple[int, ...]:
    """The thread reads the option itself: a copy of the descriptor would move the socket to our network cgroup."""
    function = _wait_code_address(tracee, memory, target) + time_limits.offset_of("pex_wait_getsockopt")
    registers = tracee.registers()
    scratch = registers.sp - machine.RED_ZONE - SCRATCH_SIZE
    memory.write(scratch, struct.pack("<3q", 0, 0, 16))
    call(tracee, memory, target.sigreturn, function, registers.arg0, socket.SOL_SOCKET, name, scratch, scratch + 16)
    return memory.unpack("qq", scratch)


def _resume_wait(tracee: Tracee, memory: Memory, target: Target, wait: time_limits.Wait, finish: int) -> None:
    see_transfer_through(tracee, memory, target)
    if (registers := tracee.registers()).syscall < 0:  # The thread is about to transfer the rest.
        registers = registers.within_syscall(interrupted_calls.RESTART_UNLESS_HANDLED)
    tracee.set_registers(time_limits.going_on(registers, memory, wait, finish))


def _wait_code_address(tracee: Tracee, memory: Memory, target: Target) -> int:
    """The agent's copy of the code is the better one, since a stack can be unwound through it."""
    if target.agent_wait:
        return target.agent_wait
    if not _find_stub(memory):
        memory.refresh()
    return _stub_address(tracee, memory, target) + len(time_limits.code("pex_stub"))


def let_go(stopped: list[Tracee], pid: int) -> None:
    """The first thread goes on first. The others wait until it has run, as they would take the signals meant for it."""
    for tracee in sorted(stopped, key=lambda tracee: tracee.tid != pid):
        with suppress(ProcessLookupError):
            tracee.detach()
            if tracee.tid == pid and len(stopped) > 1:
                _await_signals_taken(pid)


def _await_signals_taken(pid: int) -> None:
    deadline = time.monotonic() + _PATIENCE_WITH_FIRST_S
    while time.monotonic() < deadline:
        pending, blocked = (int((status_field(pid, name) or ["0"])[0], 16) for name in ("ShdPnd", "SigBlk"))
        if not pending & ~blocked:
            return
        time.sleep(0.00005)


@contextmanager
def stopped_alone(memory: Memory, target: Target, tid: int, *, holds_busy: bool) -> Iterator[Tracee]:
    """For borrowing one thread. While the first is stopped, the kernel gives the process's signals to another, and even
    one that is ignored would make its epoll_wait fail. So the others are held too, where that is safe.

    `holds_busy` takes in threads that run the job's own code. It is for work that needs none of the agent's locks, nor
    the loader's list of libraries, as either may be held during a callback."""
    stopped = []
    try:
        for other in map(int, os.listdir(f"/proc/{tid}/task")) if tid == memory.pid else ():
            with suppress(ProcessLookupError):
                if other != tid and (held := _held(memory, target, other, holds_busy)):
                    stopped.append(held)
        if interrupted_calls.is_fragile(memory.pid, tid):
            raise ProcessLookupError(f"thread {tid} is out of reach in its system call")
        stopped.append(stop_thread(memory, target, tid))
        yield stopped[-1]
    except (TimeoutError, JobIsStopped):  # The borrowed thread is in mid-call, and restores itself.
        stopped = [tracee for tracee in stopped if tracee.tid != tid]
        raise
    finally:
        let_go(stopped, memory.pid)


def _held(memory: Memory, target: Target, tid: int, holds_busy: bool) -> Tracee | None:
    """None if the thread may have a lock that the borrowed one needs, or sleeps where a stop could do harm."""
    for _ in range(_HOLD_TRIES):
        number = interrupted_calls.blocked_in(memory.pid, tid)
        is_wanted = number in interrupted_calls.IDLE_WAITS or (holds_busy and number is None)
        if not is_wanted or interrupted_calls.is_fragile(memory.pid, tid):
            break
        tracee = stop_thread(memory, target, tid)
        see_transfer_through(tracee, memory, target)
        if _can_be_held(tracee.registers(), memory, target, holds_busy):
            return tracee
        tracee.detach()
        time.sleep(0.00005)
    return None


def _can_be_held(registers: Registers, memory: Memory, target: Target, holds_busy: bool) -> bool:
    if registers.syscall in interrupted_calls.EPOLL_WAITS:
        return True
    code = memory.mapping_at(registers.pc)
    if code is None or not code.path.startswith("/") or code.name == AGENT.name:
        return False
    if interrupted_calls.was_asleep(registers):
        return registers.syscall in interrupted_calls.IDLE_WAITS and _sleeps_without_lock(registers)
    return holds_busy and not any(registers.pc in unsafe for unsafe in target.unsafe_code)


def _try_thread(memory: Memory, target: Target, tid: int, request: AttachRequest) -> bool:
    with stopped_alone(memory, target, tid, holds_busy=True) as tracee:
        memory.refresh()
        is_safe = _is_safe(tracee.registers(), memory, target) and has_stack_room(tracee, memory, DEEP)
        if is_safe:
            _start_loading(tracee, memory, target, request)
    return is_safe


def _is_safe(registers: Registers, memory: Memory, target: Target) -> bool:
    """Whether the thread can start another from here. The heap and the loader sleep only on the library's own locks."""
    if interrupted_calls.was_asleep(registers):
        return _sleeps_without_lock(registers)
    is_in_unsafe_code = any(registers.pc in code for code in target.unsafe_code)
    return (
        not is_in_unsafe_code
        or interrupted_writes.was_cut_short(registers, memory)
        or time_limits.is_unfinished(registers)
    )


def _sleeps_without_lock(registers: Registers) -> bool:
    is_lock = registers.syscall == syscalls.NUMBERS["futex"] and registers.arg1 & 0x7F != _FUTEX_WAIT_BITSET
    return interrupted_calls.was_asleep(registers) and not is_lock


def see_transfer_through(tracee: Tracee, memory: Memory, target: Target) -> None:
    registers = tracee.registers()
    if interrupted_writes.was_cut_short(registers, memory):
        memory.refresh()
        if not _find_stub(memory) and not has_stack_room(tracee, memory, SHALLOW):
            return  # The call returns a short count, as after a signal.
        finish = _stub_address(tracee, memory, target) + time_limits.offset_of("pex_stub_finish_transfer", "pex_stub")
        tracee.set_registers(interrupted_writes.going_on(registers, memory, finish))


def _start_loading(tracee: Tracee, memory: Memory, target: Target, request: AttachRequest) -> None:
    stub = _stub_address(tracee, memory, target)
    see_transfer_through(tracee, memory, target)
    borrowed = partial(call, tracee, memory, target.sigreturn, depth=DEEP)
    start = loader_thread.prepare(borrowed, memory, target, tracee.registers().thread_pointer, stub + _PAGE)
    memory.write(stub + _PAGE, bytes(request))
    borrowed(stub, start)


def _stub_address(tracee: Tracee, memory: Memory, target: Target) -> int:
    """Places the stub on first need. No page is ever both writable and executable, which a hardened job may forbid."""
    if stub := _find_stub(memory):
        return stub
    allocate = partial(loader_thread.allocate, partial(call, tracee, memory, target.sigreturn), target)
    # The first page keeps the stub from its neighbours.
    stub = allocate(3 * _PAGE, mmap.PROT_READ | mmap.PROT_WRITE) + _PAGE
    allocate(_PAGE, mmap.PROT_READ | mmap.PROT_EXEC, at=stub)
    memory.write(stub, _stub())
    memory.refresh()
    return stub
