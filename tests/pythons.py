"""The interpreters that pex is tried on: all of PEXPLORE_TEST_PYTHONS, else one of each version that can be found."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from zlib import crc32

import pytest

SUPPORTED = range(11, 16)
_QUESTION = "import sys; print(sys.version_info[0], sys.version_info[1], int('t' in sys.abiflags), sys.executable)"


@dataclass(frozen=True)
class Python:
    path: str
    minor: int
    free_threaded: bool

    def __str__(self):
        return self.path

    def __fspath__(self):
        return self.path

    @property
    def label(self):
        return f"3.{self.minor}{'t' if self.free_threaded else ''}"


def _examine(path):
    """None unless it really runs: a version manager's shim may not."""
    try:
        answer = subprocess.run([path, "-c", _QUESTION], capture_output=True, text=True, check=True).stdout
        major, minor, free_threaded, executable = answer.strip().split(" ", 3)
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None
    return Python(executable, int(minor), free_threaded == "1") if major == "3" else None


def _candidates():
    yield sys.executable
    versions = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    yield from sorted(versions.glob("3.1[0-5]*/bin/python"))
    names = [f"python3.{minor}{build}" for minor in (10, *SUPPORTED) for build in ("", "t")]
    yield from filter(None, map(shutil.which, names))


@cache
def all_pythons():
    if given := os.environ.get("PEXPLORE_TEST_PYTHONS"):
        found = {path: _examine(path) for path in given.split(":") if path}
        if broken := [path for path, python in found.items() if python is None]:
            raise pytest.UsageError(f"PEXPLORE_TEST_PYTHONS names what is not a Python 3: {', '.join(broken)}")
    else:
        found = {}
        for python in filter(None, map(_examine, _candidates())):
            found.setdefault(python.label, python)
    return sorted(found.values(), key=lambda python: python.label)


def supported_pythons():
    return [python for python in all_pythons() if python.minor in SUPPORTED]


def pytest_generate_tests(metafunc):
    """A test that takes `python` runs on the oldest and on one other, which its name chooses. It runs on all if it is
    marked `every_python`, or if PEXPLORE_TEST_EVERY_PYTHON is set. All its runs but one count as slow."""
    if "python" not in metafunc.fixturenames or _names_its_own(metafunc):
        return
    pythons, choice = supported_pythons(), crc32(metafunc.function.__name__.encode())
    if not (metafunc.definition.get_closest_marker("every_python") or os.environ.get("PEXPLORE_TEST_EVERY_PYTHON")):
        oldest, later = pythons[:1], pythons[1:]
        pythons = oldest + later[choice % max(1, len(later)) :][:1]
    quick = pythons[choice // len(SUPPORTED) % len(pythons)]
    runs = [pytest.param(each, id=each.label, marks=() if each is quick else pytest.mark.slow) for each in pythons]
    metafunc.parametrize("python", runs)


def _names_its_own(metafunc):
    return any("python" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))


@pytest.fixture
def old_python():
    for python in all_pythons():
        if python.minor < SUPPORTED.start:
            return python
    pytest.skip("needs a Python older than 3.11: add one to PEXPLORE_TEST_PYTHONS")
