"""Driving tests/programs/obedient.py through two named pipes, so that no test has to guess how long a step takes."""

import json
import os
import select
import subprocess
import sys

import psutil

from tests.command import PATIENCE_S, PEX, PROGRAMS, wait_until


class Puppet:
    def __init__(self, pex):
        self._pex = pex
        self._pipes = [pex.cwd / "orders", pex.cwd / "answers"]
        for pipe in self._pipes:
            os.mkfifo(pipe)
        self._orders, self._answers = (open(pipe, "r+b", buffering=0) for pipe in self._pipes)  # noqa: SIM115
        self._output = pex.cwd / "output"
        self._runner = self.process = None

    def command(self, python=sys.executable, *options):
        return [python, *options, PROGRAMS / "obedient.py", *self._pipes]

    def start(self, *arguments, command=None, under=()):
        """Under `pex start`."""
        assert self._launch("start", *arguments, command=command, under=under).wait(PATIENCE_S) == 0, self.output
        self.meet()

    def start_alone(self):
        """With no session."""
        self._runner = subprocess.Popen(self.command(), stdin=subprocess.DEVNULL)
        self.meet()

    def run(self, *arguments, command=None, **options):
        """Under `pex run`, whose process is returned."""
        self._launch("run", "--quiet", *arguments, command=command, **options)
        self.meet()
        return self._runner

    def _launch(self, *arguments, command, under=(), **options):
        with self._output.open("ab") as output:
            self._runner = subprocess.Popen(
                [*under, PEX, *arguments, "--", *(command or self.command())],
                cwd=self._pex.cwd,
                env=self._pex.env,
                **{"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, **options},
            )
        return self._runner

    def meet(self):
        self.process = psutil.Process(self("os.getpid()"))

    def send(self, expression):
        self._orders.write(expression.encode() + b"\n")

    def __call__(self, expression):
        """Has the job evaluate it, and returns the value."""
        self.send(expression)
        assert select.select([self._answers], [], [], PATIENCE_S)[0], f"No answer to {expression}. {self.output}"
        return json.loads(self._answers.readline())

    @property
    def output(self):
        return self._output.read_text(errors="replace") if self._output.exists() else ""

    def finish(self):
        """Lets the job end by itself."""
        self._orders.close()
        wait_until(lambda: has_ended(self.process))

    def close(self):
        self._orders.close()
        self._answers.close()
        if self.process and not has_ended(self.process):
            self.process.kill()
        if self._runner:
            self._runner.wait(PATIENCE_S)


def has_ended(process):
    try:
        return not process.is_running() or (process.status(), process.num_threads()) == (psutil.STATUS_ZOMBIE, 1)
    except psutil.NoSuchProcess:
        return True
