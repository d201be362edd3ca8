"""When a thread fell asleep, by the scheduler's record of when it last ran. The time may err, to the late side."""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pex.process.procfs import read_stat, status_field


@dataclass(frozen=True)
class Sleep:
    """A sleep has to be read before the thread is stopped, since stopping makes the thread run."""

    tid: int
    processor: int
    last_ran_ns: int
    voluntary_switches: int

    def lasted_until_stop(self) -> bool:
        """The stop is one switch. With more, the thread has woken meanwhile, and may be in another call."""
        return status_field(self.tid, "voluntary_ctxt_switches") == [str(self.voluntary_switches + 1)]

    def began_ns(self) -> int:
        """On the monotonic clock. The scheduler keeps a clock for each processor, so this moves to the thread's."""
        allowed = os.sched_getaffinity(0)
        try:
            os.sched_setaffinity(0, {self.processor})
            with open("/proc/thread-self/sched", "rb", buffering=0) as own:
                time.thread_time_ns()  # This brings the scheduler's record of this thread up to date.
                record, now = own.read(4096), time.monotonic_ns()
            return now - max(0, _last_ran_ns(record) - self.last_ran_ns)
        except (OSError, IndexError):
            return time.monotonic_ns()
        finally:
            os.sched_setaffinity(0, allowed)


def read_sleep(pid: int, tid: int) -> Sleep | None:
    """None if the thread is awake, or the kernel does not tell."""
    with suppress(OSError, IndexError):
        record, stat = Path(f"/proc/{pid}/task/{tid}/sched").read_bytes(), read_stat(pid, tid)
        switches = int(re.findall(rb"\nnr_voluntary_switches +: +(\d+)", record)[-1])
        # A move to another processor clears the time.
        if stat and stat.state == b"S" and (last_ran_ns := _last_ran_ns(record)):
            return Sleep(tid, stat.processor, last_ran_ns, switches)
    return None


def _last_ran_ns(record: bytes) -> int:
    return int(b"".join(re.findall(rb"\nse\.exec_start +: +(\d+)\.(\d{6})", record)[-1]))
