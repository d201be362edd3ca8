"""Finds the Pythons to profile, and makes environments for them that hold peers and workloads but never pex.

Other versions of pex get environments of their own.
"""

import hashlib
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.bench import FOLDER, ROOT, BenchmarkError, Python, progress, run

IDENTIFY = """
import json, os, platform, sys
path = os.path.realpath(sys.executable)
print(json.dumps([path, sys.version_info[:3], platform.python_version() + sys.abiflags]))
"""


@dataclass(frozen=True)
class Environment:
    python: Path
    title: str
    versions: str


def identify(command: str) -> Python:
    path, version, name = run([command, "-c", IDENTIFY]).json()
    if version < [3, 11]:
        raise BenchmarkError(f"{command} is Python {name}, and pex profiles 3.11 or newer.")
    return Python(Path(path), tuple(version), name)


def default_pythons() -> list[Python]:
    """One Python for each of the agent's two kinds of hook."""
    installed = map(str, sorted(ROOT.glob(".pythons/*/bin/python")))
    on_path = filter(None, (shutil.which(f"python3.{minor}") for minor in range(11, 16)))
    found = []
    for candidate in (sys.executable, *installed, *on_path):
        with suppress(BenchmarkError):  # A version manager leaves commands for versions that are not switched on.
            found.append(identify(candidate))
    old = [python for python in found if python.version < (3, 12)][:1]
    new = sorted((python for python in found if python.version >= (3, 13)), key=lambda python: python.version)[-1:]
    if not (old and new):
        progress("The targets are for 3.11 and for 3.13 or newer, and not both were found. Name them with --python.")
    return old + new or found[:1]


@cache
def environment(python: Python, *requirements: str) -> Environment:
    """An environment with these packages. It is kept, and used again while the Python and the packages are the same."""
    digest = hashlib.sha256(repr((python, requirements)).encode()).hexdigest()[:8]
    folder = FOLDER / f"python-{python.name}-{digest}"
    executable, versions = folder / "bin" / "python", folder / "versions.txt"
    if not versions.exists():
        progress(f"installing {', '.join(requirements)} for Python {python.name}")
        run([python.path, "-m", "venv", "--clear", folder])
        run([executable, "-m", "pip", "install", *requirements])
        names = {requirement.partition("==")[0].lower() for requirement in requirements}
        frozen = (line.partition("==") for line in run([executable, "-m", "pip", "freeze"]).output.splitlines())
        versions.write_text(", ".join(f"{name} {version}" for name, _, version in frozen if name.lower() in names))
    return Environment(executable, f"Python {python.name}", versions.read_text())


def installation(name: str) -> Path:
    """The `pex` command at this path, or else that of this Git revision, which is built once and kept."""
    if Path(name).is_file():
        return Path(name).absolute()
    commit = run(["git", "rev-parse", "--short=12", "--verify", f"{name}^{{commit}}"], ROOT).output.strip()
    folder = FOLDER / f"pex-{commit}"
    if not (folder / "bin" / "pex").exists():
        progress(f"building pex at {name}")
        run([sys.executable, "-m", "venv", "--clear", folder])
        run(["git", "archive", "--output", folder / "source.tar", "--prefix=source/", commit], ROOT)
        run([folder / "bin" / "python", "-m", "pip", "install", folder / "source.tar"])
    return folder / "bin" / "pex"
