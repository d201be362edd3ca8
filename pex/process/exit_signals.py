"""Learning which signal killed a job that is not our child."""

import fcntl
import os
import struct
from collections.abc import Iterable
from contextlib import suppress

from pex.process.libc import system_call
from pex.process.observation import Observation
from pex.process.procfs import read_stat

_MOST_HELD = 256
_PIDFD_GET_INFO, _PIDFD_INFO_EXIT = 0xC040FF0B, 8
_INFO = struct.Struct("Q52xi")
"""The parts of the kernel's `pidfd_info` that matter: which parts it has, and the wait status."""


class ExitSignals:
    """A zombie shows its status in /proc. Once it has been reaped only a pidfd has it, and only from Linux 6.15."""

    def __init__(self) -> None:
        self._held: dict[tuple[int, int], int] = {}

    def expect(self, running: Iterable[Observation]) -> None:
        """Holds a pidfd for each chosen job, and lets those of the others go."""
        chosen = {each.key for each in running if each.is_chosen and each.pid != os.getpid()}
        for job in self._held.keys() - chosen:
            os.close(self._held.pop(job))
        for job in sorted(chosen - self._held.keys())[: _MOST_HELD - len(self._held)]:
            with suppress(OSError):
                self._held[job] = system_call("pidfd_open", job[0], 0)

    def signal_of(self, ended: Observation) -> int | None:
        stat, pidfd = read_stat(ended.pid), self._held.get(ended.key)
        status = stat.wait_status if stat and stat.born == ended.born else 0
        if pidfd is not None and not status:
            with suppress(OSError):
                status = _INFO.unpack(fcntl.ioctl(pidfd, _PIDFD_GET_INFO, _INFO.pack(_PIDFD_INFO_EXIT, 0)))[1]
        return os.WTERMSIG(status) if os.WIFSIGNALED(status) else None
