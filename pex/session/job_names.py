"""What a job is called."""

import os.path
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from pex.runtimes.table import MANAGED

_OTHER_INTERPRETERS = re.compile(r"(ba|da|k|z)?sh|perl[\d.]*|ruby[\d.]*|node|lua[\d.]*|php[\d.]*")
_OWN_COMMANDS = ("pex", "pexplore")


def job_names(process_name: str, arguments: Sequence[str]) -> list[str]:
    """Every name that a `job` pattern may select a job by, the one for reports first."""
    program = os.path.basename(arguments[0]) if arguments else ""
    # The kernel keeps 15 bytes of a name.
    names = [program if len(os.fsencode(process_name)) == 15 and program.startswith(process_name) else process_name]
    if (script := _script_in_engine([program, process_name], arguments)) is not None:
        names.insert(0, os.path.basename(script.rstrip("/")))
    elif _OTHER_INTERPRETERS.fullmatch(program):
        names.insert(0, _other_script(arguments[1:]))
    names = [name for name in names if name] or ["?"]
    return [*names, *(name[:dot] for name in names for dot in range(1, len(name)) if name[dot] == ".")]


def is_pex_command(process_name: str, arguments: Sequence[str]) -> bool:
    """Runners and their helpers are forks of a command, and so have its arguments. None show in an exec or an exit."""
    if not arguments:
        return process_name in _OWN_COMMANDS
    script = _script_in_engine([os.path.basename(arguments[0])], arguments) or ""
    return os.path.basename(script) in _OWN_COMMANDS and not _is_namesake(script)


@lru_cache(maxsize=16)
def _is_namesake(script: str) -> bool:
    """Whether the process is known to be another program of the same name."""
    with suppress(OSError):
        if os.path.isabs(script) and os.path.isfile(script):
            with open(os.open(script, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb", buffering=0) as file:
                return b"pex.cli.main" not in (file.read(4096) or b"")
    return False


def _script_in_engine(programs: Sequence[str], arguments: Sequence[str]) -> str | None:
    """None unless one of the programs is a managed runtime's engine."""
    return next((each.script(arguments[1:]) for each in MANAGED if any(map(each.is_engine, programs))), None)


def _other_script(arguments: Sequence[str]) -> str:
    """Only a word that looks like a file counts: an option may be followed by a program's text."""
    for argument in arguments:
        if not argument.startswith("-"):
            return "" if re.search(r"[\s;(){}$|&<>=]", argument) else os.path.basename(argument)
        if re.fullmatch(r"-[a-z]*c[a-z]*", argument):
            break
    return ""
