"""A native program that runs on, and answers each line of input."""

import select
import subprocess

from tests.command import PATIENCE_S, wait_until
from tests.runtimes.native.figures import Figures


class Server:
    """Such as programs/busy_server.c."""

    def __init__(self, pex, command):
        self._pex = pex
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.popen = subprocess.Popen(command, cwd=pex.cwd, env=pex.env, bufsize=0, **pipes)
        assert self._answer() == "ready"

    def _answer(self):
        assert select.select([self.popen.stdout], [], [], PATIENCE_S)[0], "It does not answer."
        return self.popen.stdout.readline().decode().strip()

    def __call__(self, order):
        self.popen.stdin.write(f"{order}\n".encode())
        answer = self._answer()
        assert answer == "done" or order in ("code", "threaded")
        return answer

    def attach(self, session):
        self._pex("start", session, "CALLTREE", "--pid", self.popen.pid)
        wait_until(lambda: self("code") == "changed")

    def figures(self, command, session):
        output = self._pex.cwd / f"{session}.pex"
        self._pex(command, session, "--output", output, *["--replace"] * output.exists())
        return Figures(output)

    def finish(self):
        output, _ = self.popen.communicate(timeout=PATIENCE_S)
        assert output in (b"", b"closed\n")
        return self.popen.returncode
