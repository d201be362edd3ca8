"""What the compiled command (`cli/launcher.c`) noted before Python began. `python -m pex` has no such note."""

import os
import signal
from contextlib import suppress
from pathlib import Path

VARIABLE = "PEXPLORE_LAUNCHER"
NAMES, SCRIPT = ("pex", "pexplore"), "_pex"
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_mask, _, _name = os.environ.pop(VARIABLE, "0").partition(" ")


def take_name() -> str | None:
    """Gives the process the name by which pex was called, in place of the script's, and returns that."""
    if _name:
        with suppress(OSError):
            Path("/proc/self/comm").write_bytes(os.fsencode(_name))
    return _name or None


def is_launcher(pid: int, process_name: str) -> bool:
    """Whether the process is one of pex's commands that has not yet started Python."""
    with suppress(OSError):
        if process_name in NAMES and (program := Path(f"/proc/{pid}/exe").readlink()).name in NAMES:
            return program.with_name(SCRIPT).exists()
    return False


def signals_to_reset() -> list[int]:
    """The signals that Python has set to be ignored, and that pex's caller had not."""
    return [number for number in _IGNORED_BY_PYTHON if not int(_mask, 16) >> number - 1 & 1]
