"""The probe of the Pythons on PATH."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from pex.doctor.trial import Finding, launch_python, require_exact_calls
from pex.library import Library
from pex.model.errors import PexError
from pex.runtimes.python.runtime import SUPPORTED, VERSIONS, Python

_QUESTION = """
import json, os, platform, sys
name = "%s %s%s" % (platform.python_implementation(), platform.python_version(), getattr(sys, "abiflags", ""))
print(json.dumps([os.path.realpath(sys.executable), name, sys.version_info[:2]]))
"""
_PATIENCE_S = 20


def on_path(_library: Library) -> Iterator[Finding]:
    seen = set()
    for command in _commands():
        # A version manager leaves commands for versions that are not switched on.
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            executable, name, version = json.loads(_ask(command))
            if executable not in seen:
                seen.add(executable)
                yield _try(executable, f"{name}, {command}", tuple(version))
    if not seen:
        yield Finding("no", f"There is none on PATH. pex counts the calls of {SUPPORTED}.")


def _commands() -> list[str]:
    """The Pythons in the order of PATH, with each file once."""
    commands: dict[str, str] = {}
    for folder in os.get_exec_path():
        with suppress(OSError):
            for name in sorted(filter(Python().is_engine, os.listdir(folder))):
                commands.setdefault(os.path.realpath(os.path.join(folder, name)), os.path.join(folder, name))
    return list(commands.values())


def _ask(command: str) -> bytes:
    """Asks from the root directory, so that no module of the user's replaces one that the question imports."""
    arguments = [os.path.abspath(command), "-E", "-S", "-c", _QUESTION]
    return subprocess.run(arguments, cwd="/", input=b"", capture_output=True, check=True, timeout=_PATIENCE_S).stdout


def _try(executable: str, title: str, version: tuple[int, ...]) -> Finding:
    if not title.startswith("CPython ") or version not in VERSIONS:
        return Finding("no", f"{title}: only whole jobs are measured. For functions, use {SUPPORTED}.")
    try:
        require_exact_calls(launch_python(executable))
    except PexError as error:
        return Finding("no", f"{title}: {error}")
    return Finding("yes", title)
