"""What every suite is given: the options, a scratch folder, and ways to run commands and pex."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomlkit

ROOT = Path(__file__).resolve().parents[2]
FOLDER = (ROOT / ".benchmark").resolve()  # Checkouts can share one through a link.
PROGRAMS = Path(__file__).resolve().with_name("programs")
PEX = Path(sys.executable).with_name("pex")

PLAIN = "no profiler"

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


def clean_environment() -> dict[str, str]:
    """The caller's settings for Python and pex do not reach a command."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PEXPLORE_"))}
    return inherited | {"PYTHONHASHSEED": "0"}


def run(command: Command, folder: Path | None = None, **variables: str) -> Outcome:
    """Runs a command to its end and times it."""
    environment = clean_environment() | variables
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
    clock: str
    """What times a step in lockstep: `elapsed` or `cpu`."""
    others: tuple["Bench", ...] = ()
    """One for each other installation of pex that is measured beside this one."""
    pex: Path = PEX
    label: str = ""
    """Follows a definition's name, to tell another installation's column from ours."""

    def with_pex(self, name: str, pex: Path) -> "Bench":
        """The same options for another installation, which gets a scratch folder and so a library of its own."""
        scratch = Path(tempfile.mkdtemp(prefix="pex-", dir=self.scratch))
        return replace(self, scratch=scratch, others=(), pex=pex, label=f" of {name}")

    @property
    def library(self) -> Path:
        return self.scratch / "library"

    def run(self, command: Command) -> Outcome:
        """Runs a command in the scratch folder, where pex has a library of its own."""
        return run(command, self.scratch, PEXPLORE_LIBRARY=str(self.library))

    def definition(self, name: str, **keys: object) -> str:
        path = self.scratch / f"{name}.toml"
        path.write_text(tomlkit.dumps(keys))
        return str(path)

    def pex_run(self, definition: str, command: Command, collection: str) -> Command:
        options: Command = ["--library", self.library, "--output", self.scratch / collection, "--replace"]
        return [self.pex, "run", definition, *options, "--", *command]

    def collect(self, definition: str, command: Command, collection: str) -> Outcome:
        """The whole of `pex run` as a user gets it: start-up, saving and the short report."""
        return self.run(self.pex_run(definition, command, collection))

    def rows(self, collection: str, *options: str) -> list[dict[str, Any]]:
        """A report's rows. A collection that lacks data is an error, as it would flatter pex."""
        report = self.run([self.pex, "report", collection, *options, "--format", "json"]).json()
        if not report["collection"]["complete"]:
            raise BenchmarkError(f"The collection {collection} is incomplete. {' '.join(report['warnings'])}")
        for warning in report["warnings"]:
            progress(f"{collection}: {warning}")
        return list(report["rows"])
