"""What probes are made of: findings, and sessions and jobs that last as long as a probe and leave nothing behind."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pex.abi.session import SessionState
from pex.collectors.table import collectors_of
from pex.definition.model import Definition
from pex.definition.toml import from_toml
from pex.library import Library
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.process.procfs import read_stat
from pex.runner import lifecycle
from pex.runner.launch import launch, reap
from pex.runner.requests import RequestServer
from pex.runtimes.table import OWN
from pex.runtimes.trials import CALLS, Program
from pex.session.monitor import ProcessMonitor
from pex.session.session import Request, Session

_PATIENCE_S = 60


@dataclass(frozen=True)
class Finding:
    works: Literal["yes", "partly", "no"]
    detail: str
    """Unless all is well, the detail also says how to get what is missing."""


def definition_of(text: str) -> Definition:
    return from_toml(text, origin="pex doctor", default_name="PROBE")


def command_of(program: Program) -> list[str]:
    return OWN.trials().command(program, sys.executable)


DEFINITION = definition_of('type = "*STATS"')


class Trial:
    """A session that collects from the start, and reads no process that was already running unless it is asked to."""

    def __init__(self, session: Session, afterwards: ExitStack) -> None:
        self.session = session
        self.monitor = ProcessMonitor(session)
        self.server = RequestServer(session, self.monitor)
        self.collectors = collectors_of(session)
        for collector in self.collectors:
            collector.start()
            afterwards.callback(collector.stop)
        self.notice = "".join(collector.notice for collector in self.collectors)
        self.monitor.ignore_all_but(*(pid for pid, _ in session.plan.request.processes))
        lifecycle.change_state(session, self.monitor, SessionState.COLLECTING)

    def run(self) -> int:
        """Returns the status of the session's command, whose requests for plans are answered meanwhile."""
        # A request raises SIGIO. Threads that numpy has started do not block it, and unhandled it would end us.
        signal.signal(signal.SIGIO, lambda *_: None)
        site, timeline = self.session.own_site, self.session.read_timeline()
        self.server.listen_to(site)
        pid = launch(self.session, self.collectors, blocked=(), background=False)
        deadline = time.monotonic() + _PATIENCE_S
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            signal.sigtimedwait({signal.SIGIO}, 0.02)
            self.server.answer()
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)
        return reap(pid, site, timeline)

    def finish(self) -> Collection:
        return lifecycle.finish(self.session, self.monitor, None, replace=False)


@contextmanager
def trial(request: Request, definition: Definition = DEFINITION) -> Iterator[Trial]:
    """A trial has a library of its own, since the user's may be what is wrong."""
    with tempfile.TemporaryDirectory(prefix="pex-doctor-") as folder:
        session = lifecycle.create(Library(Path(folder)), "PROBE", definition, request)
        try:
            with session.locked(), ExitStack() as afterwards:
                yield Trial(session, afterwards)
        finally:
            lifecycle.discard(session)


def collect_calls(command: list[str]) -> Collection:
    with trial(Request(command)) as running:
        site, timeline = running.session.own_site, running.session.read_timeline()
        reap(launch(running.session, running.collectors, blocked=(), background=False), site, timeline)
        return running.finish()


def require_exact_calls(collection: Collection) -> None:
    table = collection.procedures
    rows = zip(table.location, table["calls"], strict=True)
    counted = sum(int(calls) for symbol, calls in rows if collection.symbols[symbol].procedure == "probed")
    if counted != CALLS:
        reason = " ".join(collection.warnings) or "A set-id or statically linked interpreter cannot load the agent."
        raise PexError(f"{counted} of {CALLS} calls were counted. {reason}")


class UnrelatedJob:
    """A job that is not our descendant, since Yama treats those differently. It ends when its input is closed."""

    def __init__(self) -> None:
        command = command_of(Program.CALLING_ON_REQUEST)
        self._parent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._parent.wait()
        self.pid = int(self._answer())
        if (stat := read_stat(self.pid)) is None:
            raise PexError("/proc does not show this PID namespace. Mount it: `mount -t proc proc /proc`.")
        self.stat = stat

    def _answer(self) -> bytes:
        assert self._parent.stdout
        if not (answer := os.read(self._parent.stdout.fileno(), 32)):
            raise PexError("The process that was started for the trial died. A seccomp filter may be the cause.")
        return answer

    def work(self) -> None:
        assert self._parent.stdin
        with suppress(BrokenPipeError):
            self._parent.stdin.write(b"\n")
        self._answer()

    def close(self) -> None:
        self._parent.communicate()
