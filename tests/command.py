"""Runs the `pex` command as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

PEX = str(Path(sys.executable).with_name("pex"))


class Pex:
    def __init__(self, folder):
        self.cwd = folder / "work"
        self.cwd.mkdir()
        self.library = folder / "library"
        self.env = {**os.environ, "PEXPLORE_LIBRARY": str(self.library), "COLUMNS": "120"}

    def __call__(self, *arguments, status=0, env=None, **options):
        """Runs pex to its end, and checks its status unless that is None."""
        result = subprocess.run(
            [PEX, *map(str, arguments)],
            cwd=self.cwd,
            env={**self.env, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            **options,
        )
        assert status is None or result.returncode == status, result.stderr
        return result

    def report(self, *arguments):
        return json.loads(self("report", *arguments, "--format", "json").stdout)

    def clean_up(self):
        """Ends the sessions that a test left behind."""
        for session in self.library.glob("sessions/*"):
            self("stop", session.name, "--discard", status=None)
