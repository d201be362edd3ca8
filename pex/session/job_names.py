"""What a job is called."""

import os.path
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from pex.process.launcher import NAMES, SCRIPT
from pex.runtimes.table import MANAGED


class _Interpreter(NamedTuple):
    """Patterns of an interpreter's name and of its options. A short option may follow switches, as in `perl -ne`."""

    program: str
    runs_no_file: str
    takes_next: str
    """The options whose value is the next argument."""


_OTHER_INTERPRETERS = (
    _Interpreter(r"(ba|da|k|z)?sh", r"-[a-zA-Z]*[cs][a-zA-Z]*", r"[-+][a-zA-Z]*[oO]|--rcfile|--init-file"),
    _Interpreter(r"perl[\d.]*", r"-[acdfglnpsStTuUwWX\d]*[eE].*", r"-[acfglnpsStTuUwWX\d]*I"),
    _Interpreter(
        r"ruby[\d.]*",
        r"-[acdlnpsSUvwWy\d]*e.*",
        r"-[acdlnpsSUvwWy\d]*[CEIrX]|--(enable|disable|dump|(external-|internal-)?encoding|backtrace-limit)",
    ),
    _Interpreter(
        r"node(js)?",
        r"-(e|p|pe)|--(eval|print|run)(=.*)?",
        r"-[rC]|--(require|import|conditions|title|input-type|disable-warning|unhandled-rejections|[\w-]*"
        r"(loader|-file|-dir|-port|-path|-name|-pattern|-reporter|-config|-order))",
    ),
    _Interpreter(r"lua(jit)?[\d.]*", r"", r"-[elj]"),
    _Interpreter(r"php[\d.]*", r"-[nqH]*[rBRES].*|--run", r"-[nqH]*[cdtz]|--(php-ini|define|docroot)"),
)
_OWN_COMMANDS = (*NAMES, SCRIPT)


def job_names(process_name: str, arguments: Sequence[str]) -> list[str]:
    """Every name that a `job` pattern may select a job by, the one for reports first."""
    program = os.path.basename(arguments[0]) if arguments else ""
    # The kernel keeps 15 bytes of a name.
    names = [program if len(os.fsencode(process_name)) == 15 and program.startswith(process_name) else process_name]
    if (script := _script_in_engine([program, process_name], arguments)) is not None:
        names.insert(0, os.path.basename(script.rstrip("/")))
    elif interpreter := next((each for each in _OTHER_INTERPRETERS if re.fullmatch(each.program, program)), None):
        names.insert(0, _other_script(interpreter, arguments[1:]))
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


def _other_script(interpreter: _Interpreter, arguments: Sequence[str]) -> str:
    """Empty if the program is on the command line or on standard input."""
    rest = iter(arguments)
    for argument in rest:
        if argument == "-" or re.fullmatch(interpreter.runs_no_file, argument, re.S):
            break
        if re.fullmatch(interpreter.takes_next, argument):
            next(rest, "")
        elif not argument.startswith(("-", "+")):
            # An option that is not known here may have a program's text as its value.
            return "" if re.search(r"[\s;(){}$|&<>=]", argument) else os.path.basename(argument)
    return ""
