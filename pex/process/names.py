"""What a job is called."""

import os.path
import pwd
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache

_PYTHON = re.compile(r"(python|pypy)[\d.]*[dt]?")
_OTHER_INTERPRETERS = re.compile(r"(ba|da|k|z)?sh|perl[\d.]*|ruby[\d.]*|node|lua[\d.]*|php[\d.]*")
_PYTHON_FLAGS = re.compile(r"-[^-cmWX]*(?:(?P<option>[cmWX])(?P<value>.*))?", re.DOTALL)
_OWN_COMMANDS = ("pex", "pexplore")


def job_names(process_name: str, arguments: Sequence[str]) -> list[str]:
    """Every name that a `job` pattern may select a job by, the one for reports first."""
    program = os.path.basename(arguments[0]) if arguments else ""
    # The kernel keeps 15 bytes of a name.
    names = [program if len(os.fsencode(process_name)) == 15 and program.startswith(process_name) else process_name]
    if _PYTHON.fullmatch(program) or _PYTHON.fullmatch(process_name):
        names.insert(0, os.path.basename(_python_script(arguments[1:]).rstrip("/")))
    elif _OTHER_INTERPRETERS.fullmatch(program):
        names.insert(0, _other_script(arguments[1:]))
    names = [name for name in names if name] or ["?"]
    return [*names, *(name[:dot] for name in names for dot in range(1, len(name)) if name[dot] == ".")]


def is_pex_command(process_name: str, arguments: Sequence[str]) -> bool:
    """Runners and their helpers are forks of a command, and so have its arguments. None show in an exec or an exit."""
    if not arguments:
        return process_name in _OWN_COMMANDS
    if not _PYTHON.fullmatch(os.path.basename(arguments[0])):
        return False
    script = _python_script(arguments[1:])
    return os.path.basename(script) in _OWN_COMMANDS and not _is_namesake(script)


@lru_cache(maxsize=16)
def _is_namesake(script: str) -> bool:
    """Whether the process is known to be another program of the same name."""
    with suppress(OSError):
        if os.path.isabs(script) and os.path.isfile(script):
            with open(os.open(script, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb", buffering=0) as file:
                return b"pex.cli.main" not in (file.read(4096) or b"")
    return False


def _python_script(arguments: Sequence[str]) -> str:
    rest = iter(arguments)
    for argument in rest:
        if argument == "-":
            return ""
        if argument == "--check-hash-based-pycs":
            next(rest, "")
        elif not argument.startswith("-"):
            return argument
        elif (flags := _PYTHON_FLAGS.fullmatch(argument)) and flags["option"]:
            value = flags["value"] or next(rest, "")
            if flags["option"] in "cm":
                return value if flags["option"] == "m" else ""
    return ""


def _other_script(arguments: Sequence[str]) -> str:
    """Only a word that looks like a file counts: an option may be followed by a program's text."""
    for argument in arguments:
        if not argument.startswith("-"):
            return "" if re.search(r"[\s;(){}$|&<>=]", argument) else os.path.basename(argument)
        if re.fullmatch(r"-[a-z]*c[a-z]*", argument):
            break
    return ""


@cache
def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
