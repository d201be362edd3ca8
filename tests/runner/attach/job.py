"""A Python that is already running, and does as it is told: programs/servant.py."""

import json
import select
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.command import PATIENCE_S, wait_until

PROGRAMS = Path(__file__).with_name("programs")


class Job:
    def __init__(self, pex, python=sys.executable, *, script=PROGRAMS / "servant.py", under=()):
        self._pex = pex
        self.popen = subprocess.Popen(
            [*under, python, "-X", "dev", script],
            cwd=pex.cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        self.pid = self("os.getpid()")
        """As it knows itself."""

    def send(self, expression):
        self.popen.stdin.write(expression.encode() + b"\n")

    def answer(self):
        """Anything else that the job prints, such as a warning, fails the test."""
        assert select.select([self.popen.stdout], [], [], PATIENCE_S)[0], "The job does not answer."
        line = self.popen.stdout.readline()
        if not line.startswith(b"= "):
            pytest.fail(f"The job said: {line + self._last_words()}. Its status: {self.popen.poll()}")
        return json.loads(line[2:])

    def _last_words(self):
        try:
            return self.popen.communicate(timeout=2)[0]
        except subprocess.TimeoutExpired as running:
            return running.output or b""

    def __call__(self, expression):
        self.send(expression)
        return self.answer()

    def begin(self, expression):
        """Returns once the job has taken the order. `answer` gives its value."""
        assert self(f"[say('begun'), {expression}][1]") == "begun"

    def block_in(self, expression):
        self.begin(expression)
        wait_until(lambda: psutil.Process(self.pid).status() == psutil.STATUS_SLEEPING)

    def attach(self, session="LOOK", definition="CALLTREE", *options, **more):
        """Returns once it has been joined, which on a loaded machine may be after `start` has returned."""
        started = self._pex("start", session, definition, "--pid", self.pid, *options, **more)
        if f"Joined pid {self.pid}." not in started.stderr:
            wait_until(lambda: self._is_joined(session))

    def _is_joined(self, session):
        self._pex("snapshot", session, "--output", "joined.pex", "--replace")
        outcome = self._pex.outcome("joined.pex")
        return outcome.header["overhead_removed_us"] is not None and "not been joined" not in outcome.warnings

    def await_hooks(self):
        wait_until(lambda: self("is_hooked() and not foreign_threads()"))

    def is_untouched(self):
        return self("'libpexagent' not in mappings() and not foreign_threads()")

    def finish(self):
        """It must end well, with nothing more to say."""
        assert (self.popen.communicate(timeout=PATIENCE_S)[0], self.popen.returncode) == (b"", 0)

    def close(self):
        self.popen.kill()
        self.popen.wait()
        self.popen.stdin.close()
        self.popen.stdout.close()


def stop(pex, session="LOOK"):
    pex("stop", session)
    return pex.outcome(session)


def refusal(pex, *arguments, **options):
    """The one message of a command that ends with status 2."""
    result = pex(*arguments, status=2, **options)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1), result.stderr
    return result.stderr


def runner_of(pex, session="LOOK"):
    """The process that holds the lock on the session's directory."""
    inode = (pex.library / "sessions" / session).stat().st_ino
    locks = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
    [pid] = {int(lock[-4]) for lock in locks if lock[1] == "FLOCK" and lock[-3].endswith(f":{inode}")}
    runner = psutil.Process(pid)
    assert runner.environ()["PEXPLORE_LIBRARY"] == str(pex.library)
    return runner
