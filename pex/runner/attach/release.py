"""Giving the jobs of a stopped session their memory and speed back. See agent/attach/release.c."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from pex.abi.release import ReleaseFact, ReleaseStage
from pex.arch.current import machine, signal_frames, syscalls
from pex.process.agent import AGENT
from pex.process.attach import interrupted_calls
from pex.process.attach.freeze import examined, stop_all
from pex.process.attach.inject import let_go
from pex.process.attach.memory import LoadedObject, Memory
from pex.process.attach.ptrace import Registers, Tracee
from pex.process.attach.remote_call import DEEP, call, has_stack_room
from pex.process.attach.target import CannotEnter, NotNow
from pex.process.orphans import has_joined

_PAUSES_S = (0.001, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.128, 0.256, 0.0)
"""After each try. A thread is in the agent for microseconds, but may be waiting for a processor there."""
_PATIENCE_WITH_LOADER_S = 0.5
_GENERATIONS = 4
_CLONES = syscalls.numbers("clone clone3")
_DEEPEST_STACK = 2**26


def release_jobs(pids: Iterable[int], session_memory: Path, as_tracer: Callable[[Callable[[], None]], None]) -> None:
    """A job that cannot be stopped is left to take its own hooks out, when it next meets one."""
    seen, generation = set(pids), sorted(pids)
    for _ in range(_GENERATIONS):
        members = [pid for pid in generation if pid != os.getpid() and has_joined(pid, session_memory)]
        for pid in members:
            with suppress(CannotEnter, NotNow, OSError):
                as_tracer(partial(_release, pid))
        if not members:
            return
        # A child that was forked since the jobs were last listed has inherited all that its parent had then.
        parents = {each.pid: each.info["ppid"] for each in psutil.process_iter(["ppid"]) if each.pid not in seen}
        generation = [pid for pid, parent in parents.items() if parent in seen]
        seen.update(generation)


def _release(pid: int) -> None:
    with Memory(pid) as memory:
        job = _Job(memory)
        for pause in _PAUSES_S:
            stopped = stop_all(memory, job.target)
            stage = job.try_release(stopped, is_last_try=not pause)
            let_go(stopped, pid)
            if stage in (ReleaseStage.RELEASE_DONE, ReleaseStage.RELEASE_REFUSED):
                return
            time.sleep(pause)


def _interrupted_addresses(memory: Memory, stack_pointer: int) -> list[int]:
    """Where a stopped thread will go on when its signal handlers return.

    The list may take in a handler that has returned, if its frame is still in a buffer that was never written."""
    addresses: list[int] = []
    searched: list[range] = []
    waiting = [stack_pointer]
    while waiting:
        start = waiting.pop()
        if (stack := memory.mapping_at(start)) is None or any(start in span for span in searched):
            continue
        searched.append(range(start, min(stack.end, start + _DEEPEST_STACK)))
        for outer_stack, address in signal_frames.find(memory.read(start, len(searched[-1])), start):
            addresses.append(address)
            waiting.append(outer_stack)  # The handler may run on a stack of its own.
    return addresses


class _Job:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.target = examined(memory, time.monotonic() + _PATIENCE_WITH_LOADER_S)
        self._agent = next(iter(memory.objects_named(AGENT.name)), None)
        self._unhook, self._release, self._stage = map(self._export, ("pex_unhook", "pex_release", "pex_release_stage"))
        self._is_unhooked = False
        self._seen_outside: set[int] = set()
        """The threads that have been outside the agent since the unhooking. Nothing leads them back into a hook."""

    def _export(self, name: str) -> int:
        if address := self._agent and self._agent.symbol(name):
            return address
        raise CannotEnter("holds the agent of another release of pex.")

    def try_release(self, stopped: list[Tracee], *, is_last_try: bool) -> ReleaseStage:
        memory = self._memory
        memory.refresh()
        registers = {tracee.tid: tracee.registers() for tracee in stopped}
        tids = set(map(int, os.listdir(f"/proc/{memory.pid}/task")))
        outside = {tid for tid, each in registers.items() if self._is_outside(each.pc, each.sp)}
        borrowed = next((each for each in stopped if self._can_borrow(each)), None)
        if borrowed is None:
            return ReleaseStage.RELEASE_BUSY
        if not self._is_unhooked:
            if (stage := self._call(borrowed, self._unhook)) is not ReleaseStage.RELEASE_UNHOOKED:
                return stage
            self._is_unhooked = True
        self._seen_outside |= outside | set(filter(self._sleeps_outside, tids - registers.keys()))
        is_alone = len(tids) == 1 and self._starts_no_thread(registers[borrowed.tid])
        if not tids <= self._seen_outside or (len(tids) == 1 and not is_alone and not is_last_try):
            return ReleaseStage.RELEASE_BUSY
        facts = ReleaseFact.ONLY_THREAD if is_alone else ReleaseFact(0)
        if all(map(interrupted_calls.was_asleep, registers.values())):
            facts |= ReleaseFact.ALL_THREADS_ASLEEP
        return self._call(borrowed, self._release, facts)

    def _call(self, tracee: Tracee, function: int, *arguments: int) -> ReleaseStage:
        call(tracee, self._memory, self.target.sigreturn, function, *arguments, depth=DEEP)
        return ReleaseStage(*self._memory.unpack("I", self._stage))

    def _can_borrow(self, tracee: Tracee) -> bool:
        return not self._is_in_agent(tracee.registers().pc) and has_stack_room(tracee, self._memory, DEEP)

    def _is_outside(self, address: int, stack_pointer: int) -> bool:
        addresses = [address, *_interrupted_addresses(self._memory, stack_pointer)]
        return not any(self._is_in_agent(each) or self._is_on_detour(each) for each in addresses)

    def _is_on_detour(self, address: int) -> bool:
        """On a jump from the C library's padding to the agent's table of detours, which has no file."""
        if not any(address in code for code in self.target.unsafe_code):
            return False
        with suppress(OSError):
            target = machine.jump_target(self._memory.read(address, machine.JUMP_SIZE), address)
            destination = self._memory.mapping_at(target) if target else None
            return destination is not None and not destination.path
        return False

    def _sleeps_outside(self, tid: int) -> bool:
        """For a thread that was not stopped, because it has ended or its system call would be cut short."""
        try:
            fields = Path(f"/proc/{self._memory.pid}/task/{tid}/syscall").read_text().split()
        except (FileNotFoundError, ProcessLookupError):
            return True
        return len(fields) > 2 and self._is_outside(int(fields[-1], 16), int(fields[-2], 16))

    def _is_in_agent(self, address: int) -> bool:
        """In the agent's code, or in thunks. Those have no file, and the address of the agent's gate follows them."""
        mapping = self._memory.mapping_at(address)
        if mapping and not mapping.path and self._memory.mapping_at(mapping.end):
            with suppress(OSError):
                mapping = self._memory.mapping_at(*self._memory.unpack("Q", mapping.end))
        return mapping is not None and mapping.name == AGENT.name

    def _starts_no_thread(self, registers: Registers) -> bool:
        """pthread_create marks the job as threaded first, and then calls calloc and the kernel."""
        addresses = _interrupted_addresses(self._memory, registers.sp)
        if not interrupted_calls.was_asleep(registers):
            addresses.append(registers.pc)
        elif registers.syscall in _CLONES:
            return False
        return not any(map(self._may_be_under_pthread_create, addresses))

    def _may_be_under_pthread_create(self, address: int) -> bool:
        if any(address in code for code in self.target.unsafe_code):
            return True
        mapping = self._memory.mapping_at(address)
        return bool(mapping and mapping.path and LoadedObject(self._memory, mapping.path).symbol("calloc"))
