"""What every suite is given: the options, a scratch folder, and ways to run commands and pex."""

import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / ".benchmark"
PROGRAMS = Path(__file__).resolve().with_name("programs")
PEX = Path(sys.executable).with_name("pex")

Command = list[str | Path]


class BenchmarkError(Exception):
    """Something could not be set up or measured."""


@dataclass(frozen=True)
class Python:
    path: Path
    version: tuple[int, ...]
    name: str


@dataclass(frozen=True)
class Outcome:
    seconds: float
    output: str

    def json(self) -> Any:
        return json.loads(self.output)


def progress(message: str) -> None:
    print(f"benchmark: {message}", file=sys.stderr, flush=True)


def run(command: Command, folder: Path | None = None, **variables: str) -> Outcome:
    """Runs a command to its end and times it. The caller's settings for Python and pex do not reach it."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PEXPLORE_"))}
    environment = inherited | {"PYTHONHASHSEED": "0"} | variables
    start = time.perf_counter()
    try:
        result = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        )
    except OSError as error:
        raise BenchmarkError(f"{command[0]} cannot be run: {error.strerror}.") from error
    seconds = time.perf_counter() - start
    if result.returncode:
        line = shlex.join(map(str, command))
        raise BenchmarkError(f"This ended with status {result.returncode}: {line}\n{result.stderr.strip()}")
    return Outcome(seconds, result.stdout)


@dataclass(frozen=True)
class Bench:
    pythons: list[Python]
    rounds: int
    seconds: float
    scratch: Path

    def run(self, command: Command) -> Outcome:
        """Runs a command in the scratch folder, where pex has a library of its own."""
        return run(command, self.scratch, PEXPLORE_LIBRARY=str(self.scratch / "library"))

    def collect(self, definition: str, command: Command, collection: str) -> Outcome:
        """The whole of `pex run` as a user gets it: start-up, saving and the short report."""
        return self.run([PEX, "run", definition, "--output", collection, "--replace", "--", *command])

    def rows(self, collection: str, *options: str) -> list[dict[str, Any]]:
        """A report's rows. A collection that lacks data is an error, as it would flatter pex."""
        report = self.run([PEX, "report", collection, *options, "--format", "json"]).json()
        if not report["collection"]["complete"]:
            raise BenchmarkError(f"The collection {collection} is incomplete. {' '.join(report['warnings'])}")
        for warning in report["warnings"]:
            progress(f"{collection}: {warning}")
        return list(report["rows"])
