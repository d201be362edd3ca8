"""Probes of the ways of collecting."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing

from pex.abi.store import JobRemark, StoreRemark
from pex.collectors.events.config import JOBS
from pex.collectors.samples.config import STORE
from pex.collectors.samples.warnings import KERNEL_CURE
from pex.collectors.wording import perf_cure
from pex.doctor.trial import (
    Finding,
    UnrelatedJob,
    collect_calls,
    command_of,
    definition_of,
    require_exact_calls,
    trial,
)
from pex.library import Library
from pex.model.errors import PexError
from pex.model.events.kinds import EventKind
from pex.model.symbol import SymbolKind
from pex.process.attach.target import ptrace_cure
from pex.process.observation import Observation
from pex.recorder.store import read_store
from pex.runner.attach.joining import checked_processes, join_at_start
from pex.runtimes.languages import MANAGED_LANGUAGES
from pex.runtimes.trials import CALLS, Program
from pex.session.session import Request

_MOST_ROUNDS = 2000
"""gVisor counts CPU time in whole ticks of 10 ms, and one round of work is far shorter."""
_ENOUGH_READINGS, _MOST_SAMPLED_ROUNDS = 5, 20_000
_TRACE = 'type = "*TRACE"\ntrctype = ["*CALLRTN", "*TASKSWT"]\nfaultevt = "*ALL"\nmaxstg = 20000'


def launching(_library: Library) -> Iterator[Finding]:
    require_exact_calls(collect_calls(command_of(Program.CALLING)))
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


def hooking(_library: Library) -> Iterator[Finding]:
    """Native hooks are tried on a program of the system's, so that no compiler is needed."""
    # With one operand that is not empty, `test` calls functions of its own, prints nothing and succeeds.
    if not (program := shutil.which("test", path=os.defpath)):
        raise PexError(f"There is no `test` in {os.defpath} to try them on. Try `pex run CALLTREE -- ./PROGRAM`.")
    with trial(Request([program, "probe"])) as running:
        status = running.run()
        collection = running.finish()
    if status:
        raise PexError(f"{program} ended with status {status} under the hooks. A seccomp filter may be the cause.")
    table = collection.procedures
    rows = zip(table.location, table["calls"], strict=True)
    if not any(calls and collection.symbols[symbol].kind is SymbolKind.NATIVE for symbol, calls in rows):
        reason = " ".join(collection.warnings) or "It may be statically linked, or a shell's other name."
        raise PexError(f"No call of {program} was counted. {reason}")
    patched = sum(each.patchable for each in collection.objects)
    yield Finding("yes", f"Patched {patched:,} functions of {program} and counted calls: pex run CALLTREE -- ./PROGRAM")


def sampling(_library: Library) -> Iterator[Finding]:
    with closing(UnrelatedJob()) as job:
        request = Request(processes=checked_processes((job.pid,), is_sampled=True))
        with trial(request, definition_of('type = "*PROFILE"')) as running:
            for collector in running.collectors:
                collector.follow(running.monitor.running)
            for _ in range(_MOST_SAMPLED_ROUNDS):
                job.work()
                store = read_store(running.session.memory / STORE)
                if sum(thread.readings for thread in store.threads) >= _ENOUGH_READINGS:
                    break
            else:
                raise PexError("No samples came. The sampler needs to read a job's files in /proc.")
    gaps = []
    if StoreRemark.HAS_EVENTS not in store.remarks:
        gaps.append(
            f"Perf events are forbidden, so native code is seen only in commands that pex launches. {perf_cure()}"
        )
    if store.jobs[0].remarks & JobRemark.NO_MEMORY_ACCESS:
        frames = ", ".join(f"{language.title}'s frames" for language in MANAGED_LANGUAGES)
        gaps.append(f"{frames} and waits' stacks are seen only in commands that pex launches. {ptrace_cure()}")
    if gaps:
        yield Finding("partly", " ".join(gaps))
    else:
        kernel = "" if StoreRemark.SEES_KERNEL in store.remarks else f". {KERNEL_CURE}"
        yield Finding("yes", f"Sampled a running job, with perf events: pex start LOOK ALLJOBPROF --pid N{kernel}")


def tracing(_library: Library) -> Iterator[Finding]:
    command = command_of(Program.SLEEPING)
    with trial(Request(command), definition_of(_TRACE)) as running:
        running.run()
        collection = running.finish()
        store = running.session.memory / JOBS
        has_kernel = store.exists()
        sees_kernel = has_kernel and StoreRemark.SEES_KERNEL in read_store(store).remarks
    counts = collection.trace.counts() if collection.trace else {}
    expected = [EventKind.CALL, EventKind.SWITCH, EventKind.FAULT] if has_kernel else [EventKind.CALL]
    if missing := [kind.name.lower() for kind in expected if kind not in counts]:
        raise PexError(f"No {missing[0]} events came. {' '.join(collection.warnings)}".strip())
    if not has_kernel:
        yield Finding("partly", f"Traced a command's calls. {running.notice}")
    else:
        limit = "" if sees_kernel else " (those within system calls need sudo)"
        yield Finding("yes", f"Traced a command's calls, switches and faults{limit}: pex run CALLTRACE -- COMMAND")


def counting(_library: Library) -> Iterator[Finding]:
    """Counts system calls by the method that a session would choose."""
    command = command_of(Program.ASKING_KERNEL)
    with trial(Request(command), definition_of('type = "*PROFILE"\nsvc = true')) as running:
        running.run()
        profile = running.finish().profile
    assert profile
    calls = profile.system_calls
    rows = zip(calls.name, calls.count, strict=True)
    if (counted := sum(int(count) for name, count in rows if calls.names[name] == "getppid")) != CALLS:
        raise PexError(f"{counted} of {CALLS} system calls were counted. {running.notice}".strip())
    if running.notice:
        yield Finding("partly", running.notice)
    else:
        yield Finding("yes", "Counted a command's system calls exactly: set `svc = true` in a *PROFILE definition")
