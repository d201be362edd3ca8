"""Whether a job's seccomp filters would kill it for a system call that attaching or the agent makes."""

import ctypes
import os
import struct
from itertools import count, takewhile

from pex.arch.current import machine, syscalls
from pex.process.agent import agent_library
from pex.process.attach.interrupted_calls import is_fragile
from pex.process.attach.ptrace import Tracee
from pex.process.attach.target import FROM_OUTSIDE, CannotEnter
from pex.process.procfs import status_field

_CALLS_OF_ATTACHING = syscalls.numbers(
    "clone clone3 set_robust_list rseq exit brk newfstatat getrandom sched_getaffinity rt_sigreturn restart_syscall "
    "ppoll"
)
"""The C library makes these to start a thread and load a library, and a stopped thread to go on."""
_CAP_SYS_ADMIN = 21
_AUDIT_ARCH = 0xC0000000 | machine.ELF_MACHINE
_BPF_JMP, _BPF_RET_K = 5, 6
_BPF_RET_A, _BPF_LD_W_ABS = _BPF_RET_K | 0x10, 0x20
_COMPARISONS = {0x15: int.__eq__, 0x25: int.__gt__, 0x35: int.__ge__, 0x45: int.__and__}
_KILL_THREAD, _TRAP, _KILL_PROCESS = 0x0000, 0x0003, 0x8000


def sandboxed_threads(pid: int) -> list[int]:
    """One thread for each set of filters that has to be read. Raises CannotEnter if pex may not read them.

    If pex has as many filters itself, as in the job's container, they are taken to be the same."""
    own = _filter_count(os.getpid())
    counts = {tid: _filter_count(tid) for tid in map(int, os.listdir(f"/proc/{pid}/task"))}
    tighter = sorted((tid for tid in counts if counts[tid] > own), key=lambda tid: not is_fragile(pid, tid))
    if tighter and (own or not int(status_field(os.getpid(), "CapEff")[0], 16) >> _CAP_SYS_ADMIN & 1):
        raise _unreadable()
    return list({counts[tid]: tid for tid in tighter}.values())


def _filter_count(tid: int) -> int:
    """Before Linux 5.9 the kernel tells only whether there are any."""
    return int(status_field(tid, "Seccomp") == ["2"] and (status_field(tid, "Seccomp_filters") or ["1"])[0])


def _unreadable() -> CannotEnter:
    return CannotEnter(
        "has a seccomp filter that might kill it for the agent's system calls. To read the filter, pex needs "
        "CAP_SYS_ADMIN and none of its own. Run pex as root outside any sandbox, or start the job with `pex run`."
    )


def check_filters(tracee: Tracee) -> None:
    try:
        filters = [list(struct.iter_unpack("HBBI", code)) for code in takewhile(len, map(tracee.filter, count()))]
    except ProcessLookupError:
        raise
    except OSError:
        raise _unreadable() from None
    for number in sorted(needed_calls()):
        if any(may_kill(program, number) for program in filters):
            raise CannotEnter(
                f"has a seccomp filter that could kill it for calling {syscalls.name_of(number)}, as attaching does. "
                f"{FROM_OUTSIDE}"
            )


def needed_calls() -> set[int]:
    of_agent = ctypes.pointer(ctypes.c_int.in_dll(agent_library(), "pex_system_calls"))
    return {*_CALLS_OF_ATTACHING, *takewhile(lambda number: number >= 0, (of_agent[at] for at in count()))}


def may_kill(program: list[tuple[int, int, int, int]], number: int) -> bool:
    """Runs a classic BPF program down every path that the call's arguments could take. An error is no harm."""
    pending: list[tuple[int, int | None]] = [(0, 0)]
    seen = set()
    while pending:
        if (state := pending.pop()) in seen:
            continue
        seen.add(state)
        at, value = state
        code, if_true, if_false, constant = program[at]
        if code == _BPF_RET_A or (code == _BPF_RET_K and constant >> 16 in (_KILL_THREAD, _TRAP, _KILL_PROCESS)):
            return True
        if code == _BPF_JMP:
            pending.append((at + 1 + constant, value))
        elif code in _COMPARISONS and value is not None:
            pending.append((at + 1 + (if_true if _COMPARISONS[code](value, constant) else if_false), value))
        elif code & 7 == _BPF_JMP:
            pending += [(at + 1 + if_true, value), (at + 1 + if_false, value)]
        elif code != _BPF_RET_K:
            pending.append((at + 1, {0: number, 4: _AUDIT_ARCH}.get(constant) if code == _BPF_LD_W_ABS else None))
    return False
