"""Runs the `pex` command as a user would."""

import json
import os
import subprocess
import sys
import time
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path

from click.testing import CliRunner

from pex.cli.main import pex as commands
from pex.model.errors import PexError
from pex.records.reader import read_collection
from tests.books import assert_balanced
from tests.outcome import Outcome

PEX = str(Path(sys.executable).with_name("pex"))
PROGRAMS = Path(__file__).with_name("programs")
PATIENCE_S = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)


class Pex:
    def __init__(self, folder):
        self.cwd = folder / "work"
        self.cwd.mkdir()
        self.library = folder / "library"
        self.env = {**os.environ, "PEXPLORE_LIBRARY": str(self.library), "COLUMNS": "120"}
        self.may_lose_cpu = False
        """Set it if the test's program is meant to compute where nothing counts it."""
        self.has_true_figures = True
        """Clear it if the test makes figures up, or lets a job overwrite them."""
        self._numbers = count()
        self._balanced = set()

    def plainly(self, *command, env=None, **options):
        """Runs any command where pex would be run."""
        return subprocess.run(
            list(map(str, command)),
            cwd=self.cwd,
            env={**self.env, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            **options,
        )

    def __call__(self, *arguments, status=0, under=(), **options):
        """Runs pex to its end, and checks its status unless that is None. `under` is a command that runs it."""
        result = self.plainly(*under, PEX, *arguments, **options)
        assert status is None or result.returncode == status, result.stderr
        return result

    def in_process(self, *arguments):
        """The output of a command that only reads, and succeeds. It spares the test the time of Python's start."""
        with chdir(self.cwd):
            result = CliRunner().invoke(commands, list(map(str, arguments)), env=self.env, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def refusal_in_process(self, *arguments):
        """The message of a command that is refused before it prints anything."""
        with chdir(self.cwd):
            result = CliRunner().invoke(commands, list(map(str, arguments)), env=self.env)
        assert (isinstance(result.exception, PexError), result.stdout) == (True, ""), result
        return str(result.exception)

    def report(self, *arguments):
        return json.loads(self.in_process("report", *arguments, "--format", "json"))

    def shown(self, definition):
        return json.loads(self.in_process("show", definition, "--format", "json"))

    def outcome(self, collection):
        self.check_books()
        return Outcome(self, collection)

    def define(self, **keys):
        """Returns the name of a file with these keys."""
        path = self.cwd / f"definition{next(self._numbers)}.toml"
        path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
        return path.name

    def collect(self, *command, definition="CALLTREE", **options):
        path = self.cwd.parent / f"run{next(self._numbers)}.pex"
        process = self("run", definition, "--quiet", "--output", path, "--", *command, **options)
        self.check_books()
        return Outcome(self, path, process)

    def check_books(self):
        """Of each collection that has been made on this machine since the last check, however the test made it."""
        for path in {*self.cwd.parent.glob("*.pex"), *self.cwd.glob("*.pex"), *self.library.glob("collections/*.pex")}:
            if not path.is_file() or (version := (path, path.stat().st_mtime_ns)) in self._balanced:
                continue
            self._balanced.add(version)
            with suppress(PexError):  # Some tests damage a file, or make one that is no collection.
                made = read_collection(path)
                if self.has_true_figures and made.machine.host == os.uname().nodename and not made.origins:
                    assert_balanced(made, may_lose_cpu=self.may_lose_cpu)

    def unnoticed(self, *command, definition="CALLTREE", status=0, **options):
        """Collects, and checks that the output, the errors and the status are as they are without pex."""
        plain = self.plainly(*command, **options)
        assert status == (plain.returncode if plain.returncode >= 0 else 128 - plain.returncode), plain.stderr
        outcome = self.collect(*command, definition=definition, status=status, **options)
        assert outcome.process.stderr == plain.stderr
        assert outcome.process.stdout == plain.stdout
        return outcome

    def session_state(self, name):
        """None if there is no such session."""
        sessions = json.loads(self.in_process("list", "sessions", "--format", "json"))["sessions"]
        return {session["name"]: session["state"] for session in sessions}.get(name)

    def library_files(self):
        return list(self.library.glob("*/*"))

    def keep_areas_in_sight(self):
        """Returns the directory that later sessions keep their data areas in."""
        areas = self.cwd.parent / "areas"
        areas.mkdir()
        self.env["PEXPLORE_DATA_AREAS"] = str(areas)
        return areas

    def clean_up(self):
        """Ends the sessions that a test left behind."""
        for session in self.library.glob("sessions/*"):
            self("stop", session.name, "--discard", status=None)
