"""Recognising a descendant of a session's command that has lost its parent, as a daemon has.

pex could adopt such orphans as a subreaper. But they would then see pex as their parent, and a program that waits for
its parent to become 1 would wait for ever. So an orphan is known by what it has inherited: the session's mappings,
its environment variable, or, in a program that can have neither, a mark.
"""

import os
import resource
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pex.process.procfs import Stat, read_stat

_RLIMIT_LOCKS = 10


class Orphans:
    """An instance must be made in the process that launches the command."""

    def __init__(self, memory: Path, command_pid: int) -> None:
        self._memory = memory
        self._command_pid = command_pid
        self._reapers = {1}
        """Only init and our ancestors can adopt our descendants."""
        pid = os.getppid()
        while pid not in self._reapers and (stat := read_stat(pid)):
            self._reapers.add(pid)
            pid = stat.parent

    def may_be_orphan(self, stat: Stat) -> bool:
        return stat.parent in self._reapers and not stat.is_zombie

    def includes(self, pid: int, stat: Stat) -> bool:
        """Whether a process is our orphan. A background command leads a login session, and a shell's job a group."""
        is_led_by_command = self._command_pid in (stat.login_session, stat.group)
        return self.may_be_orphan(stat) and (
            is_led_by_command
            or has_inherited(pid, self._memory)
            or _holds(pid, "limits", b"Max file locks", b" %d " % orphan_mark(self._memory))
        )


def orphan_mark(memory: Path) -> int:
    """A soft limit on file locks. Linux ignores that limit, keeps it through a setuid exec, and shows it to anybody."""
    return 2**62 + zlib.crc32(os.fsencode(memory.name))


@contextmanager
def marking_children(memory: Path) -> Iterator[None]:
    before = resource.getrlimit(_RLIMIT_LOCKS)
    with suppress(OSError, ValueError):
        resource.setrlimit(_RLIMIT_LOCKS, (orphan_mark(memory), before[1]))
    try:
        yield
    finally:
        with suppress(OSError, ValueError):
            resource.setrlimit(_RLIMIT_LOCKS, before)


def has_inherited(pid: int, memory: Path) -> bool:
    """Whether a process descends from a job of that session. A forked child has the session's mappings."""
    return was_handed_agent(pid, memory) or has_joined(pid, memory)


def has_joined(pid: int, memory: Path) -> bool:
    """Whether the process has mapped the control file of one of that session's sites."""
    return _holds(pid, "maps", os.fsencode(f"/{memory.name}/"), b"/control")


def was_handed_agent(pid: int, memory: Path) -> bool:
    """Whether a job of that session ran its program. One that cannot load the agent is given the variable too."""
    return _holds(pid, "environ", b"PEXPLORE_SITE=" + os.fsencode(memory) + b"/")


def _holds(pid: int, file: str, *parts: bytes) -> bool:
    """Whether one line of that file in /proc has all the parts."""
    with suppress(OSError):
        lines = Path(f"/proc/{pid}/{file}").read_bytes().splitlines()
        return any(all(part in line for part in parts) for line in lines if parts[0] in line)
    return False
