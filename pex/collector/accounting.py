"""What the kernel tells of a process, from outside."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pex.collector.untrusted import text
from pex.model.job import Usage

CLOCK_TICK_S = 1 / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Stat:
    """The parts of /proc/PID/stat that psutil does not give, and those that are needed with them."""

    name: str
    is_zombie: bool
    is_kernel_thread: bool
    parent: int
    login_session: int
    faults: int
    born: int
    """Clock ticks since boot. With the pid it names one process for good."""
    wait_status: int = 0
    """A zombie's, if we may read it."""


def read_stat(pid: int, tid: int | None = None) -> Stat | None:
    """None if it is gone."""
    head, _, tail = _read(f"/proc/{pid}/stat" if tid is None else f"/proc/{pid}/task/{tid}/stat").rpartition(b") ")
    if not head:
        return None
    fields = tail.split()
    # A leader that has left its other threads running also shows as a zombie.
    is_zombie = fields[0] in b"ZX" and int(fields[17]) <= 1
    is_kernel_thread = bool(int(fields[6]) & 0x200000)
    faults = int(fields[7]) + int(fields[9])
    name, wait_status = text(head.partition(b"(")[2]), int(fields[49]) if is_zombie else 0
    return Stat(name, is_zombie, is_kernel_thread, int(fields[1]), int(fields[3]), faults, int(fields[19]), wait_status)


def age_s(born: int) -> float:
    """Up to one clock tick too much."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) - born * CLOCK_TICK_S


def process_cpu_ns(pid: int) -> int | None:
    """Exact, and cheap enough to ask of hundreds of idle jobs. None if it is gone."""
    scheduler_clock = 2
    try:
        return time.clock_gettime_ns(~pid << 3 | scheduler_clock)
    except OSError:
        return None


def process_usage(pid: int, stat: Stat, cpu_ns: int) -> Usage:
    """Totals since it started. Those that we may not read are absent."""
    usage = {"cpu": cpu_ns, "faults": stat.faults}
    with suppress(psutil.Error, OSError):
        io = psutil.Process(pid).io_counters()
        usage |= {"sync_io": io.read_count, "async_io": io.write_count, "read_bytes": io.read_chars}
        usage |= {"write_bytes": io.write_chars, "disk_bytes": io.read_bytes + io.write_bytes}
    if peak := status_field(pid, "VmHWM"):
        usage["peak_memory_bytes"] = int(peak[0]) * 1024
    return usage


def thread_usage(pid: int) -> dict[int, tuple[str, Usage]]:
    """Each live thread's name and totals."""
    threads = {}
    with suppress(OSError):
        for tid in map(int, os.listdir(f"/proc/{pid}/task")):
            stat, schedule = read_stat(pid, tid), _read(f"/proc/{pid}/task/{tid}/schedstat").split()
            if stat:
                threads[tid] = stat.name, {"faults": stat.faults} | ({"cpu": int(schedule[0])} if schedule else {})
    return threads


def thread_calls(pid: int, tid: int) -> Usage:
    """Its system calls that read and that write. The job's own totals take in the children that it has reaped."""
    fields = dict(line.split(b": ") for line in _read(f"/proc/{pid}/task/{tid}/io").splitlines())
    return {"read_calls": int(fields[b"syscr"]), "write_calls": int(fields[b"syscw"])} if fields else {}


def status_field(pid: int, name: str) -> list[str]:
    """The words of one line of /proc/PID/status, which is long if its user has many groups."""
    return text(_read(f"/proc/{pid}/status", -1).partition(f"\n{name}:".encode())[2].partition(b"\n")[0]).split()


def pid_namespace() -> int:
    """Ours. With the boot, it says what a pid means."""
    return os.stat("/proc/self/ns/pid").st_ino


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def _read(path: str, size: int = 8192) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(size)
    except OSError:
        return b""
