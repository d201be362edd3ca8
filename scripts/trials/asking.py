"""Putting made-up requests of a real job into the runner's pipe.

Pids and addresses are chosen from lists, so that no other process is read and no made-up code is run.
"""

import os
import signal
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pex.abi.requests import Patch, RequestKind, RunnerRequest
from pex.process.attach.memory import Memory
from pex.runner.requests import RequestServer
from pex.session.monitor import ProcessMonitor
from pex.session.session import Session
from tests.session.scribbling import EDGES

REQUEST = struct.Struct("<6B8s")
"""The choices of a kind, a pid, an address, a number, an answer's address and a patch's, and a name."""
_PROGRAM = Path(__file__).with_name("programs") / "oddly_mapped.py"
_SLOW_TO_PLAN = ("python", "libpython", "libc.", "libm.", "ld-", "libpexagent")
_MOST_AT_ONCE = 4


class Asker:
    def __init__(self, session: Session, folder: Path) -> None:
        self._session, self._folder = session, folder
        self._job: subprocess.Popen[bytes] | None = None
        self._service = RequestServer(session, ProcessMonitor(session))
        signal.signal(signal.SIGIO, signal.SIG_IGN)

    def _start_job(self) -> "subprocess.Popen[bytes]":
        site = self._session.own_site
        job = subprocess.Popen(
            [sys.executable, "-I", "-S", _PROGRAM],
            cwd=self._folder,
            env={"LD_PRELOAD": str(site.agent_path), "PEXPLORE_SITE": str(site.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert job.stdout
        assert job.stdout.readline()
        with Memory(job.pid) as memory:
            data = [each for each in memory.mappings if "x" not in each.permissions]
            self._addresses = EDGES + [each.start for each in data if not each.name.startswith(_SLOW_TO_PLAN)]
            self._scratch = next(each.start for each in data if each.name == "scratch")
            [libc] = memory.objects_named("libc.so")
            self._functions = [libc.symbol(name) or 0 for name in ["getpid"] * 62 + ["abort", "pause"]]
        return job

    def _open_pipe(self) -> int:
        """As a new runner, if the last has hung up."""
        site = self._session.own_site
        with suppress(OSError):
            return os.open(site.path / "requests", os.O_WRONLY | os.O_NONBLOCK)
        self._service = RequestServer(self._session, ProcessMonitor(self._session))
        self._service.listen_to(site)
        return os.open(site.path / "requests", os.O_WRONLY | os.O_NONBLOCK)

    def try_requests(self, data: bytes) -> None:
        """The runner has to come through. The job, which has asked for it, need not."""
        if self._job is None or self._job.poll() is not None:
            self._job = self._start_job()
        whole = min(len(data) // REQUEST.size, _MOST_AT_ONCE) * REQUEST.size
        choices, addresses = list(REQUEST.iter_unpack(data[:whole])), self._addresses
        patches = (Patch(addresses[patch % len(addresses)], name[0]) for *_, patch, name in choices)
        with suppress(OSError), Memory(self._job.pid) as memory:
            memory.write(self._scratch, b"".join(map(bytes, patches)))
        pids = [self._job.pid] * 12 + [os.getpid(), 0, -1, 2**31 - 1]
        with open(self._open_pipe(), "wb") as pipe:
            for kind, pid, address, number, answer, _, name in choices:
                request = RunnerRequest(kind % 6, pids[pid % len(pids)], addresses[address % len(addresses)])
                request.number, request.answer = EDGES[number % len(EDGES)], addresses[answer % len(addresses)]
                request.name = name * 28 if number & 128 else name
                if request.kind == RequestKind.WANT_PATCHES and address & 128:
                    request.address = self._scratch
                elif request.kind == RequestKind.WANT_VISITS and address > 15:
                    request.address = self._functions[address % len(self._functions)]
                pipe.write(bytes(request))
            pipe.write(data[whole : whole + REQUEST.size])
        self._service.answer()
        for plan in self._session.own_site.plans.iterdir():
            plan.unlink()
