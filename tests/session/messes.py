"""Small real sessions whose files hold still: their job waits, and their runner has been killed."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from pex.library import Library
from pex.runner import lifecycle
from pex.session.session import Session
from tests.command import PEX, PROGRAMS, wait_until

_PROFILE = {"type": "*PROFILE", "prftype": "*JOB", "source": False, "mincpu": 100}
_CATEGORIES = ["*CALLRTN", "*DSKIO1", "*HEAP", "*BASIC", "*PRFDTA"]
_PYTHON = [sys.executable, "-I", "-S", PROGRAMS / "messy.py"]
_SHELL = ["sh", "-c", "(exit 3); echo; read line"]
MESSES = {
    "tree": ({"dtaorg": "*HIER", "maxstg": 200}, [*_PYTHON, "10"]),
    "flat": ({"dtaorg": "*FLAT", "maxstg": 200}, [*_PYTHON, "2"]),
    "heap": ({"heap": True, "maxstg": 400}, [*_PYTHON, "2"]),
    "profile": (_PROFILE, [*_PYTHON, "2"]),
    "agent": (_PROFILE | {"svc": True}, [*_PYTHON, "2"]),
    "tracepoint": (_PROFILE | {"svc": True}, _SHELL),
    "trace": ({"type": "*TRACE", "trctype": _CATEGORIES, "trcfull": "*WRAP", "maxstg": 400}, [*_PYTHON, "4"]),
}
"""The keys of each one's definition, and its command."""


def _kill(runner):
    """A fork of the runner that is about to retire data areas outlives it, so that is waited for."""
    runner.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, runner.pid, os.WSTOPPED)
    children = Path(f"/proc/{runner.pid}/task/{runner.pid}/children").read_text().split()
    command = _command(runner.pid)
    runner.kill()
    runner.wait()
    wait_until(lambda: command not in map(_command, children))


def _command(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes()


@contextmanager
def mess(pex, kind):
    """Gives the session, suspended."""
    keys, job = MESSES[kind]
    pex.keep_areas_in_sight()
    with subprocess.Popen(
        [PEX, "run", pex.define(**keys), "--name", "MESS", "--quiet", "--", *job],
        cwd=pex.cwd,
        env=pex.env | {"PEXPLORE_SVC": "" if kind == "tracepoint" else "agent"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as runner:
        assert runner.stdout.readline()
        session = Session(Library.locate(pex.library), "MESS")
        lifecycle.suspend(session)
        _kill(runner)
        try:
            yield session
        finally:
            if session.directory.exists():
                session.remove()
