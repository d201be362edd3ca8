"""Noticing within milliseconds that a job with a wanted name has started, at far less than the cost of a round."""

import heapq
import os
import time
from collections.abc import Callable

from pex.process.procfs import process_cpu_ns

_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.001, 0.05
_PAUSE_FOR_EACH_S_OF_WORK = 70
_COST_SMOOTHING = 0.05
_MOST_NEW_PIDS = 32
"""The most that one poll examines. Where processes start faster than that, the rounds find the others."""
_YOUTH_S = 10.0
_AGE_FOR_EACH_S_OF_DELAY = 20
_TIME_TO_APPEAR_S = 0.02
"""A pid is given out a moment before its process can be seen. A thread's is never seen as a process."""


class NamePoller:
    """The kernel gives pids out in order, and tells the last in /proc/loadavg. A new process may yet exec a wanted
    program, so it is examined again whenever it has run: at each poll at first, and less often as it grows older."""

    def __init__(self, is_wanted: Callable[[int], bool]) -> None:
        """Raises OSError where the last pid is not told, as under gVisor."""
        self._is_wanted = is_wanted
        self._load_file = os.open("/proc/loadavg", os.O_RDONLY)
        self._last_pid = self._read_last_pid()
        if not self._last_pid:
            os.close(self._load_file)
            raise OSError("/proc/loadavg has no last pid")
        self._young: list[tuple[float, int, float, int | None]] = []
        """A heap of when to examine a process next, its pid, when it was first seen, and its last CPU time."""
        self._cost_s = _SHORTEST_PAUSE_S / _PAUSE_FOR_EACH_S_OF_WORK
        self._cpu_s = time.thread_time()

    def _read_last_pid(self) -> int:
        return int(os.pread(self._load_file, 128, 0).rpartition(b" ")[2])

    @property
    def pause_s(self) -> float:
        """The time until the next poll. Waking up is most of the cost, and differs tenfold between machines."""
        return max(_SHORTEST_PAUSE_S, min(self._cost_s * _PAUSE_FOR_EACH_S_OF_WORK, _LONGEST_PAUSE_S))

    def begin_polling(self) -> None:
        """The CPU time that this thread has used since the last poll was not for polling."""
        self._cpu_s = time.thread_time()

    def poll(self) -> bool:
        """Whether a wanted process has appeared."""
        now, last_pid = time.monotonic(), self._read_last_pid()
        if last_pid != self._last_pid:
            first = self._last_pid + 1 if self._last_pid < last_pid else 1
            for pid in range(first, last_pid + 1)[-_MOST_NEW_PIDS:]:
                heapq.heappush(self._young, (0.0, pid, now, None))
            self._last_pid = last_pid
        is_found = False
        while self._young and self._young[0][0] < now:
            _, pid, seen, earlier_cpu_ns = heapq.heappop(self._young)
            cpu_ns, age = process_cpu_ns(pid), now - seen
            if cpu_ns is not None and cpu_ns != earlier_cpu_ns and self._is_wanted(pid):
                is_found = True
            elif age < (_TIME_TO_APPEAR_S if cpu_ns is None else _YOUTH_S):
                heapq.heappush(self._young, (now + age / _AGE_FOR_EACH_S_OF_DELAY, pid, seen, cpu_ns))
        cpu_s = time.thread_time()
        self._cost_s += (cpu_s - self._cpu_s - self._cost_s) * _COST_SMOOTHING
        self._cpu_s = cpu_s
        return is_found
