"""The agent for programs that start under another root directory, with no /proc to load it through.

A copy serves one program, whose agent removes it before the program's own code runs. The runner removes one that is
left, as when the program's loader gave up. Where no copy can be made, the program is escorted.
"""

import os
import secrets
import stat
import time
from contextlib import ExitStack, suppress
from threading import Thread
from typing import NamedTuple

from pex.abi.broker import AGENT_COPY_PREFIX
from pex.process.agent import AGENT
from pex.process.attach.escort import escort
from pex.process.procfs import status_field

_FOLDERS = ("dev/shm", "tmp", "var/tmp", "")
_LONGEST_LIFE_S = 10.0
_PATIENCE_S = 1.0


class _Copy(NamedTuple):
    folder: int
    name: str
    made: float


class ChrootAgents:
    def __init__(self) -> None:
        self._copies: list[_Copy] = []
        self._escorts: list[Thread] = []

    def escort(self, pid: int, own_tid: int, descriptor: int) -> None:
        """`own_tid` is in the job's PID namespace."""
        tids = map(int, os.listdir(f"/proc/{pid}/task"))
        [tid] = (tid for tid in tids if status_field(tid, "NSpid")[-1:] == [str(own_tid)])
        self._escorts = [*filter(Thread.is_alive, self._escorts), escort(tid, descriptor)]

    def close(self) -> None:
        self.remove_left(older_than_s=0)
        while self._escorts:
            self._escorts.pop().join(_PATIENCE_S)

    def make(self, pid: int) -> str:
        """Returns the copy's path as that process sees it, or "" if the process could write to no folder."""
        uid, name = int(status_field(pid, "Uid")[1]), AGENT_COPY_PREFIX + secrets.token_hex(8)
        for path in _FOLDERS:
            with suppress(OSError), ExitStack() as opened:
                folder = _open_in_root(pid, path, opened)
                about = os.fstat(folder)
                may_write = uid in (0, about.st_uid) or about.st_mode & stat.S_IWOTH
                if may_write and not os.fstatvfs(folder).f_flag & os.ST_NOEXEC:
                    self._write(folder, name, uid)
                    return os.path.join("/", path, name)
        return ""

    def _write(self, folder: int, name: str, uid: int) -> None:
        with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o400, dir_fd=folder), "wb") as file:
            self._copies.append(_Copy(os.dup(folder), name, time.monotonic()))
            file.write(AGENT.read_bytes())
            os.fchown(file.fileno(), uid, -1)

    def remove_left(self, older_than_s: float = _LONGEST_LIFE_S) -> None:
        """Also lets go of the folders of those that are gone, which would keep their file systems busy."""
        for copy in list(self._copies):
            is_there = os.access(copy.name, os.F_OK, dir_fd=copy.folder, follow_symlinks=False)
            if not is_there or time.monotonic() - copy.made >= older_than_s:
                self._copies.remove(copy)
                with suppress(OSError):
                    os.unlink(copy.name, dir_fd=copy.folder)
                os.close(copy.folder)


def _open_in_root(pid: int, path: str, opened: ExitStack) -> int:
    """No link is followed, as one could lead out of that root."""
    folder = os.open(f"/proc/{pid}/root", os.O_DIRECTORY)
    opened.callback(os.close, folder)
    for part in filter(None, path.split("/")):
        folder = os.open(part, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
        opened.callback(os.close, folder)
    return folder
