"""The probe of native hooks. It needs no compiler: it hooks a program of the system's."""

import os
import platform
import shutil
import signal
import time
from collections.abc import Iterator

from pex.collector.launch import launch, reap
from pex.collector.probes.finding import Finding
from pex.collector.probes.trial import trial
from pex.collector.session import Request
from pex.library import Library
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.symbol import SymbolKind

_PATIENCE_S = 60


def hooking(_library: Library) -> Iterator[Finding]:
    if platform.machine() != "x86_64":
        raise PexError(f"Native hooks are for x86-64. On {platform.machine()} a native job gets job-level figures.")
    # With one operand that is not empty, `test` calls functions of its own, prints nothing and succeeds.
    if not (program := shutil.which("test", path=os.defpath)):
        raise PexError(f"There is no `test` in {os.defpath} to try them on. Try `pex run CALLTREE -- ./PROGRAM`.")
    collection, status = _collect([program, "probe"])
    if status:
        raise PexError(f"{program} ended with status {status} under the hooks. A seccomp filter may be the cause.")
    table = collection.procedures
    rows = zip(table.symbol, table.calls, strict=True)
    if not any(calls and collection.symbols[symbol].kind is SymbolKind.NATIVE for symbol, calls in rows):
        reason = " ".join(collection.warnings) or "It may be statically linked, or a shell's other name."
        raise PexError(f"No call of {program} was counted. {reason}")
    patched = sum(each.patchable for each in collection.objects)
    yield Finding("yes", f"Patched {patched:,} functions of {program} and counted calls: pex run CALLTREE -- ./PROGRAM")


def _collect(command: list[str]) -> tuple[Collection, int]:
    """The job waits for its plan, so its requests are answered until it ends."""
    # A request raises SIGIO. Threads that numpy has started do not block it, and unhandled it would end this process.
    signal.signal(signal.SIGIO, lambda *_: None)
    with trial(Request(command)) as running:
        site, timeline = running.session.own_site, running.session.read_timeline()
        running.service.listen_to(site)
        pid = launch(command, site, timeline, blocked=(), background=False)
        deadline = time.monotonic() + _PATIENCE_S
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            signal.sigtimedwait({signal.SIGIO}, 0.02)
            running.service.answer()
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)
        status = reap(pid, site, timeline)
        return running.finish(), status
