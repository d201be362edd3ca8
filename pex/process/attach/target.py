"""Whether the agent can enter a process, found out without disturbing it."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path

from pex.arch.current import machine, signal_frames
from pex.model.errors import PexError
from pex.process.agent import AGENT
from pex.process.attach.memory import LoadedObject, Memory
from pex.process.names import user_name
from pex.process.procfs import status_field

FUNCTIONS = (
    *("mmap", "mallopt", "__errno_location", "dlopen", "dlsym", "dlerror", "_dl_get_tls_static_info"),
    *("pthread_create", "pthread_detach", "pthread_attr_init", "pthread_attr_setstack"),
)

_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
_MUTEX, _RECURSIVE = struct.Struct("<5I20s"), 1
_LARGEST_LOADER_STATE = 2**16
FROM_OUTSIDE = "`pex start` with no --pid measures it from outside."


class CannotEnter(PexError):
    """The message is a sentence whose subject is the job."""


class NotNow(Exception):
    """Entering the job may work later. The message says what the job is doing."""


@dataclass(frozen=True)
class Target:
    functions: dict[str, int]
    sigreturn: int
    unsafe_code: list[range]
    """Where a thread may hold a lock that starting a thread needs, or be half-way through changing the heap."""
    libc: range
    single_threaded_flag: int | None
    """The address of `__libc_single_threaded`, which glibc has had since 2.32."""
    agent_wait: int | None
    """The address of the agent's `pex_wait`, if the job has loaded the agent."""


def ptrace_scope() -> int:
    """Yama's setting. 0 is also what a kernel without Yama does."""
    return int(_YAMA.read_text()) if _YAMA.exists() else 0


def ptrace_cure() -> str:
    return {
        0: "Run pex as the job's user or as root. In a container, add the capability SYS_PTRACE.",
        1: "Run pex with sudo, or allow it with `sudo sysctl kernel.yama.ptrace_scope=0`.",
        2: "Run pex with sudo, or allow it with `sudo sysctl kernel.yama.ptrace_scope=0`.",
    }.get(ptrace_scope(), "That cannot be undone without a reboot. Start the job with `pex run`.")


def no_permission(pid: int) -> CannotEnter:
    owner = int((status_field(pid, "Uid") or ["0"])[0])
    whose = f"belongs to {user_name(owner)}, and " if owner != os.geteuid() else ""
    setting = f"kernel.yama.ptrace_scope is {ptrace_scope() if _YAMA.exists() else 'not set'}"
    return CannotEnter(
        f"{whose}cannot be attached to: there is no permission to ptrace it ({setting}). {ptrace_cure()}"
    )


def check_observable(pid: int) -> None:
    """Perf events take the same permission as this, which is less than Yama asks for ptrace."""
    try:
        os.readlink(f"/proc/{pid}/exe")
    except PermissionError:
        raise no_permission(pid) from None


def open_memory(pid: int) -> Memory:
    try:
        return Memory(pid)
    except PermissionError:
        raise no_permission(pid) from None


def examine(memory: Memory) -> Target:
    """Raises CannotEnter or NotNow, and OSError if the job has ended."""
    pid = memory.pid
    with open(f"/proc/{pid}/exe", "rb") as file:
        head = file.read(4096)
    if head[:5] != b"\x7fELF\x02" or head[18:20] != machine.ELF_MACHINE.to_bytes(2, "little"):
        raise CannotEnter(f"is not an {machine.TITLE} program, so the agent cannot enter it. {FROM_OUTSIDE}")
    if b"Go\0\0" in head:
        raise CannotEnter(f"is a Go program, which the agent cannot enter. {FROM_OUTSIDE}")
    loader, executable = memory.loader(), memory.executable()
    if executable is None:
        raise NotNow("is just starting")
    if loader is None:
        raise CannotEnter(f"is a static binary, which cannot load the agent. {FROM_OUTSIDE}")
    if not loader.name.startswith(("ld-linux", "ld-2.")):
        raise CannotEnter(f"does not use the GNU C library, which the agent needs. {FROM_OUTSIDE}")
    has_shadow_stack = machine.SHADOW_STACK_WORD in status_field(pid, machine.SHADOW_STACK_FIELD)
    if status_field(pid, "Seccomp") == ["1"] or has_shadow_stack:
        raise CannotEnter(f"runs under strict seccomp or with a shadow stack, so it would not survive. {FROM_OUTSIDE}")
    libraries = memory.objects_named("libc.so", "libc-2.", "libpthread", "libdl.so", "libdl-2.")
    if not libraries or not _loader_is_at_rest(memory, loader):
        raise NotNow("is loading libraries")
    if not memory.objects_named(AGENT.name) and _loader_is_locked_for_good(memory, loader):
        raise CannotEnter(
            "cannot load the agent: its list of libraries is locked for good, as it was forked while another thread "
            f"was using that list. {FROM_OUTSIDE}"
        )

    providers = [loader, *libraries]
    functions = {name: address for name in FUNCTIONS for each in providers if (address := each.symbol(name))}
    sigreturn = next(filter(None, (library.find_code(signal_frames.SIGRETURN_CODE) for library in libraries)), None)
    if len(functions) < len(FUNCTIONS) or sigreturn is None:
        raise CannotEnter("has not loaded libpthread and libdl, so it cannot load the agent. Start it with `pex run`.")
    allocators = memory.objects_named(
        "libjemalloc", "libtcmalloc", "libmimalloc", "libasan", "libtsan", "libpexagent", "[vdso]"
    )
    unsafe = [loader, *libraries, *allocators, *([executable] if executable.symbol("malloc") else [])]
    unsafe_code = [range(part.start, part.end) for loaded in unsafe for part in loaded.mappings]
    libc = next((library for library in libraries if library.symbol("mallopt")), loader)
    extent = range(libc.start, libc.mappings[-1].end)
    agent_wait = next((agent.symbol("pex_wait") for agent in memory.objects_named(AGENT.name)), None)
    return Target(functions, sigreturn, unsafe_code, extent, libc.symbol("__libc_single_threaded"), agent_wait)


def _loader_is_at_rest(memory: Memory, loader: LoadedObject) -> bool:
    """By the structure that the loader keeps for debuggers."""
    debug = loader.symbol("_r_debug")
    version, state = memory.unpack("i20xi", debug) if debug else (0, 0)
    return version > 0 and state == 0


def _loader_is_locked_for_good(memory: Memory, loader: LoadedObject) -> bool:
    """Whether a mutex in the loader's state belongs to a thread that the job does not have. Its offset varies.

    We look twice, as the owner may have let go and ended before the threads are listed.
    """
    state = loader.extent("_rtld_global") or range(0)

    def owners() -> set[int]:
        data = memory.read(state.start, min(len(state), _LARGEST_LOADER_STATE))
        mutexes = (_MUTEX.unpack_from(data, at) for at in range(0, len(data) - _MUTEX.size + 1, 8))
        return {
            owner
            for lock, depth, owner, users, kind, rest in mutexes
            if lock in (1, 2) and depth and owner and (users, kind) == (1, _RECURSIVE) and not any(rest)
        }

    return bool((owners() - own_thread_ids(memory.pid)) & owners())


def own_thread_ids(pid: int) -> set[int]:
    """The ids of the job's threads as the job knows them, in its PID namespace."""
    return {int(own) for tid in os.listdir(f"/proc/{pid}/task") for own in status_field(int(tid), "NSpid")[-1:]}
