"""Giving the jobs of a stopped session their memory and speed back. See agent/attach/release.c."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from pex.abi.release import ReleaseFact, ReleaseStage
from pex.process.agent import AGENT
from pex.process.attach import interrupted_calls
from pex.process.attach.freeze import examined, stop_all
from pex.process.attach.inject import has_stack_room, let_go
from pex.process.attach.memory import LoadedObject, Memory, read_mappings
from pex.process.attach.ptrace import Registers, Tracee
from pex.process.attach.remote_call import call
from pex.process.attach.signal_frames import interrupted_places
from pex.process.attach.target import CannotEnter, NotNow

_PAUSES_S = (0.001, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.128, 0.256, 0.0)
"""After each try. A thread is in the agent for microseconds, but may be waiting for a processor there."""
_PATIENCE_WITH_LOADER_S = 0.5
_GENERATIONS = 4
_CLONES = (56, 435)
_JUMP = 0xE9


def release_jobs(pids: Iterable[int], session_memory: Path, aside: Callable[[Callable[[], None]], None]) -> None:
    """A job that cannot be stopped is left to take its own hooks out, when it next meets one."""
    seen, generation = set(pids), sorted(pids)
    for _ in range(_GENERATIONS):
        members = [pid for pid in generation if pid != os.getpid() and _is_member(pid, session_memory)]
        for pid in members:
            with suppress(CannotEnter, NotNow, OSError):
                aside(partial(_release, pid))
        if not members:
            return
        # A child that was forked since the jobs were last listed has inherited all that its parent had then.
        parents = {each.pid: each.info["ppid"] for each in psutil.process_iter(["ppid"]) if each.pid not in seen}
        generation = [pid for pid, parent in parents.items() if parent in seen]
        seen.update(generation)


def _is_member(pid: int, session_memory: Path) -> bool:
    with suppress(OSError):
        controls = (Path(mapping.path) for mapping in read_mappings(pid) if mapping.name == "control")
        return any(control.parent.parent.name == session_memory.name for control in controls)
    return False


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
        outside = {tid for tid, each in registers.items() if self._is_outside(each.rip, each.rsp)}
        lender = next((each for each in stopped if self._can_lend(registers[each.tid])), None)
        if lender is None:
            return ReleaseStage.RELEASE_BUSY
        if not self._is_unhooked:
            if (stage := self._call(lender, self._unhook)) is not ReleaseStage.RELEASE_UNHOOKED:
                return stage
            self._is_unhooked = True
        self._seen_outside |= outside | set(filter(self._sleeps_outside, tids - registers.keys()))
        is_alone = len(tids) == 1 and self._starts_no_thread(registers[lender.tid])
        if not tids <= self._seen_outside or (len(tids) == 1 and not is_alone and not is_last_try):
            return ReleaseStage.RELEASE_BUSY
        facts = ReleaseFact.ONLY_THREAD if is_alone else ReleaseFact(0)
        if all(map(interrupted_calls.was_asleep, registers.values())):
            facts |= ReleaseFact.ALL_THREADS_ASLEEP
        return self._call(lender, self._release, facts)

    def _call(self, tracee: Tracee, function: int, *arguments: int) -> ReleaseStage:
        call(tracee, self._memory, self.target.sigreturn, function, *arguments)
        return ReleaseStage(*self._memory.unpack("I", self._stage))

    def _can_lend(self, registers: Registers) -> bool:
        return has_stack_room(registers, self._memory) and not self._is_in_agent(registers.rip)

    def _is_outside(self, place: int, stack_pointer: int) -> bool:
        places = [place, *interrupted_places(self._memory, stack_pointer)]
        return not any(self._is_in_agent(each) or self._is_on_detour(each) for each in places)

    def _is_on_detour(self, place: int) -> bool:
        """On a jump from the C library's padding to the agent's table of detours, which has no file."""
        if not any(place in code for code in self.target.unsafe_code):
            return False
        with suppress(OSError):
            opcode, distance = self._memory.unpack("Bi", place)
            destination = self._memory.mapping_at(place + 5 + distance)
            return opcode == _JUMP and destination is not None and not destination.path
        return False

    def _sleeps_outside(self, tid: int) -> bool:
        """For a thread that was not stopped, because it has ended or its system call would be cut short."""
        try:
            fields = Path(f"/proc/{self._memory.pid}/task/{tid}/syscall").read_text().split()
        except (FileNotFoundError, ProcessLookupError):
            return True
        return len(fields) > 2 and self._is_outside(int(fields[-1], 16), int(fields[-2], 16))

    def _is_in_agent(self, place: int) -> bool:
        """In its code, or in thunks. Those have no file, and right after them is the address of the agent's gate."""
        mapping = self._memory.mapping_at(place)
        if mapping and not mapping.path and self._memory.mapping_at(mapping.end):
            with suppress(OSError):
                mapping = self._memory.mapping_at(*self._memory.unpack("Q", mapping.end))
        return mapping is not None and mapping.name == AGENT.name

    def _starts_no_thread(self, registers: Registers) -> bool:
        """pthread_create marks the job as threaded first, and then calls calloc and the kernel."""
        places = interrupted_places(self._memory, registers.rsp)
        if not interrupted_calls.was_asleep(registers):
            places.append(registers.rip)
        elif registers.orig_rax in _CLONES:
            return False
        return not any(map(self._may_be_under_pthread_create, places))

    def _may_be_under_pthread_create(self, place: int) -> bool:
        if any(place in code for code in self.target.unsafe_code):
            return True
        mapping = self._memory.mapping_at(place)
        return bool(mapping and mapping.path and LoadedObject(self._memory, mapping.path).symbol("calloc"))
