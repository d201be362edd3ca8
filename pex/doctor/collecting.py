"""Probes of the ways of collecting."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing

from pex.doctor.finding import Finding
from pex.doctor.trial import UnrelatedJob, launch_python, require_exact_calls, trial
from pex.library import Library
from pex.model.errors import PexError
from pex.process.observation import Observation
from pex.runner.attach.joining import checked_processes, join_at_start
from pex.session.session import Request

_MOST_ROUNDS = 2000
"""gVisor counts CPU time in whole ticks of 10 ms, and one round of work is far shorter."""


def launching(_library: Library) -> Iterator[Finding]:
    require_exact_calls(launch_python(sys.executable))
    yield Finding("yes", "Counted the calls of a command: pex run CALLTREE -- COMMAND")


def attaching(_library: Library) -> Iterator[Finding]:
    with closing(UnrelatedJob()) as job, trial(Request(processes=checked_processes((job.pid,)))) as running:
        message = join_at_start(running.session, running.monitor, running.server)
        if any(observation.awaits_agent for observation in running.monitor.running):
            raise PexError(message)
        job.work()
        require_exact_calls(running.finish())
    others = "" if os.geteuid() == 0 else ". Other users' jobs need sudo."
    yield Finding("yes", f"Counted the calls of a running job: pex start LOOK CALLTREE --pid N{others}")


def measuring_from_outside(_library: Library) -> Iterator[Finding]:
    with closing(UnrelatedJob()) as job:
        observation = Observation.first(job.pid, job.stat, 0)
        observation.look(0, counts=False)
        for tick in range(1, _MOST_ROUNDS):
            job.work()
            observation.look(tick, counts=True)
            if (usage := observation.meter.counted(observation.meter.totals)).get("cpu"):
                break
        else:
            raise PexError("The kernel does not tell other processes' CPU time, as in some sandboxes. Use `pex run`.")
    figures = {
        "I/O (CONFIG_TASK_IO_ACCOUNTING)": "read_bytes" in usage,
        "peak memory (VmHWM)": "peak_memory_bytes" in usage,
        "threads' CPU (CONFIG_SCHED_INFO)": any("cpu" in meter.totals for meter in observation.threads.values()),
    }
    if missing := [name for name, is_there in figures.items() if not is_there]:
        yield Finding(
            "partly", f"Measured a job with nothing injected. It takes another kernel for {', '.join(missing)}."
        )
    else:
        others = "" if os.geteuid() == 0 else ". Other users' I/O needs sudo."
        yield Finding("yes", f"Measured a job with nothing injected: pex start LOOK MYSTATS{others}")
