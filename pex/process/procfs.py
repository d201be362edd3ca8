"""What the kernel tells of a process, from outside."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from pex.model.job import Usage
from pex.process.untrusted import text

CLOCK_TICK_S = 1 / os.sysconf("SC_CLK_TCK")
_TRIES_FOR_STILL_THREADS = 50
IO_METRICS = {
    "sync_io": (b"syscr",),
    "async_io": (b"syscw",),
    "read_bytes": (b"rchar", b"char"),
    "write_bytes": (b"wchar",),
    "disk_bytes": (b"read_bytes", b"write_bytes"),
}
"""The lines of /proc/PID/io that add up to each. gVisor spells `rchar` as `char`."""


@dataclass(frozen=True)
class Stat:
    """The parts of /proc/PID/stat that we need."""

    name: str
    is_zombie: bool
    is_kernel_thread: bool
    took_core_signal: bool
    """Whether this very thread took a signal that kills with a core dump, even if no core was written."""
    parent: int
    login_session: int
    faults: int
    born: int
    """Clock ticks since boot. With the pid it names one process for good."""
    wait_status: int
    """A zombie's wait status, if we may read it."""
    group: int
    state: bytes
    """R if the thread is on a processor or waits for one, D if it waits for a disk, and S if it sleeps."""
    processor: int
    children_usage: int
    """The faults and clock ticks of its reaped children in one sum, which grows whenever it reaps another."""


def read_stat(pid: int, tid: int | None = None) -> Stat | None:
    """None if the process is gone."""
    head, _, tail = _read(f"/proc/{pid}/stat" if tid is None else f"/proc/{pid}/task/{tid}/stat").rpartition(b") ")
    if not head:
        return None
    fields = tail.split()
    # A leader that has left its other threads running also shows as a zombie.
    is_zombie = fields[0] in b"ZX" and int(fields[17]) <= 1
    return Stat(
        name=text(head.partition(b"(")[2]),
        is_zombie=is_zombie,
        is_kernel_thread=bool(int(fields[6]) & 0x200000),
        took_core_signal=bool(int(fields[6]) & 0x200),
        parent=int(fields[1]),
        login_session=int(fields[3]),
        faults=int(fields[7]) + int(fields[9]),
        born=int(fields[19]),
        wait_status=int(fields[49]) if is_zombie else 0,
        group=int(fields[2]),
        state=fields[0],
        processor=int(fields[36]),
        children_usage=sum(int(fields[index]) for index in (8, 10, 13, 14)),
    )


def running_pids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def age_s(born: int) -> float:
    """The age of a process, up to one clock tick too much."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) - born * CLOCK_TICK_S


def process_cpu_ns(pid: int) -> int | None:
    """The CPU clock is exact, and cheap enough to read for hundreds of idle jobs. None if the process is gone."""
    scheduler_clock = 2
    try:
        return time.clock_gettime_ns(~pid << 3 | scheduler_clock)
    except OSError:
        return None


def has_not_run(cpu_ns: int | None, earlier_cpu_ns: int | None) -> bool:
    """Whether two readings of `process_cpu_ns` prove it idle. gVisor counts whole ticks, which a short run can miss."""
    return cpu_ns is not None and cpu_ns == earlier_cpu_ns and not is_emulated()


def io_counters(pid: int, tid: int | None = None) -> Usage:
    """Empty if we may not read the counters. Without a `tid` they take in the process's reaped children."""
    return _io_in(_read(f"/proc/{pid}/io" if tid is None else f"/proc/{pid}/task/{tid}/io"))


def io_of_the_departed() -> Usage:
    """The I/O of our reaped children and ended threads: what our process has done and none of our threads has.

    Empty if our other threads keep doing I/O as we read.
    """
    pid, own_tid = os.getpid(), threading.get_native_id()
    tids = set(map(int, os.listdir("/proc/self/task"))) - {own_tid}
    for _ in range(_TRIES_FOR_STILL_THREADS):
        others = [io_counters(pid, tid) for tid in tids]
        own_file, total = _read(f"/proc/{pid}/task/{own_tid}/io"), io_counters(pid)
        if own_file and total and all(others) and others == [io_counters(pid, tid) for tid in tids]:
            parts = [*others, _io_in(own_file), {"sync_io": 1, "read_bytes": len(own_file)}]
            return {name: total[name] - sum(part.get(name, 0) for part in parts) for name in IO_METRICS}
    return {}


def _io_in(file: bytes) -> Usage:
    words = file.replace(b":", b"").split()
    lines = dict(zip(words[::2], words[1::2], strict=False))
    return {name: sum(int(lines.get(key, 0)) for key in keys) for name, keys in IO_METRICS.items()} if lines else {}


def arguments_of(pid: int) -> list[str]:
    """Empty for a zombie."""
    return split_command(text(_read(f"/proc/{pid}/cmdline", -1)))


def split_command(line: str) -> list[str]:
    """A process that has set its title has padded it with null bytes or spaces."""
    if "\0" not in (title := line.rstrip("\0 ")):
        return [title] if title else []
    return line.removesuffix("\0").split("\0")


def uids_of(pid: int) -> list[int]:
    """The real, effective and saved user ids. Empty if the process is gone."""
    return [int(uid) for uid in status_field(pid, "Uid")[:3]]


def thread_usage(pid: int) -> dict[int, tuple[str, Usage, int]]:
    """Each live thread's name, totals and nanoseconds on the run queue."""
    threads = {}
    with suppress(OSError):
        for tid in map(int, os.listdir(f"/proc/{pid}/task")):
            stat, schedule = read_stat(pid, tid), _read(f"/proc/{pid}/task/{tid}/schedstat").split()
            if stat:
                totals = {"faults": stat.faults} | ({"cpu": int(schedule[0])} if schedule else {})
                threads[tid] = stat.name, totals, int(schedule[1]) if schedule else 0
    return threads


def status_field(pid: int, name: str) -> list[str]:
    """The words of one line of /proc/PID/status, which is long if its user has many groups."""
    return text(_read(f"/proc/{pid}/status", -1).partition(f"\n{name}:".encode())[2].partition(b"\n")[0]).split()


def pid_namespace() -> int:
    """Our PID namespace, which with the boot says what a pid means. gVisor numbers it anew for each process."""
    if is_emulated():
        return init.born if (init := read_stat(1)) else 0
    return os.stat("/proc/self/ns/pid").st_ino


def boot_id() -> str:
    """Where the kernel has none, as under gVisor, the time of the boot serves."""
    if identifier := _read("/proc/sys/kernel/random/boot_id"):
        return text(identifier).strip()
    return text(_read("/proc/stat", -1).partition(b"\nbtime ")[2].partition(b"\n")[0])


@cache
def is_emulated() -> bool:
    """Whether /proc is gVisor's. Linux keeps namespaces on a file system of their own."""
    with suppress(FileNotFoundError):
        return os.stat("/proc/self/ns/pid").st_dev == os.stat("/proc/self").st_dev
    return True


def _read(path: str, size: int = 8192) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(size)
    except OSError:
        return b""
